"""What is open, asked and chosen. Nothing here draws, and everything slow runs in a lane."""
