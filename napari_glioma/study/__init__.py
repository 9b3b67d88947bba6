"""Many slides at once."""
