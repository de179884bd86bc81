"""What a reviewer needs: the changes since a base, and the drift within a project."""
