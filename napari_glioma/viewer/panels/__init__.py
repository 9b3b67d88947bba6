"""The sections of the dock, and the windows that they open."""
