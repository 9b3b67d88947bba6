"""Colouring and legends, shared by the viewer and the exports."""
