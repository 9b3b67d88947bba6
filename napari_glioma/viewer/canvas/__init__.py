"""What lies on napari's canvas. Its world is in µm from the slide's top-left corner, or in pixels without a µm/px."""
