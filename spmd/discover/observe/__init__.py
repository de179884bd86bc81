"""What the kernel does on whole calls, on their pieces, and when its inputs change."""
