"""How results are laid out for people."""
