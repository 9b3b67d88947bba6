"""Layers from the plugin's readers are only pixels and shapes. The dock takes their place, with a review."""

from napari_glioma.session.session import Session
from napari_glioma.viewer.adapter import NapariAdapter
from napari_glioma.viewer.canvas.outlines import SOURCE_KEY
from napari_glioma.viewer.canvas.own_layers import OwnLayers
from napari_glioma.viewer.canvas.slide_layer import SLIDE_KEY, slide_of


def adopt_opened_layers(adapter: NapariAdapter, own: OwnLayers, session: Session) -> None:
    """Take over those that are in the viewer now, and those that come later. Copies of layers are the user's."""

    def adopt() -> None:
        new = [each for each in adapter.viewer.layers if each.visible and each not in own and not each.source.parent]
        slide_layers, region_layers = (
            [each for each in new if key in each.metadata] for key in (SLIDE_KEY, SOURCE_KEY)
        )
        slides = tuple(slide for each in slide_layers if (slide := slide_of(each)))
        paths = [each.metadata[SLIDE_KEY] for each in slide_layers]
        paths += [scene for slide in slides for scene in slide.scenes]
        paths += [each.metadata[SOURCE_KEY] for each in region_layers]
        for layer in (*slide_layers, *region_layers):
            own.discard(layer)
        if paths:
            session.open_files(paths, already_open=slides)

    adopting = adapter.timer(0, adopt)
    adapter.on(adapter.viewer.layers.events.inserted, adopting.start)
    adopting.start()
