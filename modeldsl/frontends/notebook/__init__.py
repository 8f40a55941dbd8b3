"""What the Jupyter kernel and the cell magic share, and the kernel itself."""
