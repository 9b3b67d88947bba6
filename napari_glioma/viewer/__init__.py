"""The review workstation: the only package that knows napari and Qt.

`state` holds what is open, asked and chosen. `canvas` draws it on the slide, `panels` shows it in the dock, and both
forward the user's intent back to it. `dock` puts them together, and `plugin` is what napari's File menu calls.
"""

from napari_glioma.viewer.app import launch

__all__ = ["launch"]
