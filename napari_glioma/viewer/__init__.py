"""The window: the only package that knows napari and Qt.

`canvas` draws a `Session` on the slide, `panels` shows it in the dock, and both forward the user's intent back to it.
`dock` puts them together, `adapter` is their way to napari, and `plugin` is what napari's File menu calls.
"""

from napari_glioma.viewer.app import launch

__all__ = ["launch"]
