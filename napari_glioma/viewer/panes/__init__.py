"""The panes beside napari's canvas, what is painted over that canvas, and figures.

napari's canvas is the first pane. The others are painted with Qt, from one reading of the slide that they share. A
figure is painted by the same code at a higher resolution, so it shows what the screen shows.
"""
