"""The few words that every other package shares: errors, files, progress, scales and tasks."""
