"""Models in forms that other programs take."""
