"""What the kernel does: on whole calls (``observations``), and on their pieces (``trials``)."""
