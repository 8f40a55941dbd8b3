"""The kinds of response, a file each."""
