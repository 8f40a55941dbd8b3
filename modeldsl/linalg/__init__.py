"""The R factor, QR updates and aliasing. Arrays in, arrays out."""
