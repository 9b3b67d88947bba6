"""The plugin's place in napari: its menus, its drops, and the clicks that would otherwise freeze or crash it."""

import errno
import os
import threading

import dask.array
import numpy as np
import pytest
from napari._app_model import get_app_model
from napari.layers import Labels
from npe2 import PluginManifest
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QComboBox, QMessageBox

from napari_glioma.review import Review
from napari_glioma.rois import Annotations, read_annotations, write_annotations
from napari_glioma.samples import TCGA_SAMPLES
from napari_glioma.slide import SLIDE_EXTENSIONS
from napari_glioma.viewer import plugin
from napari_glioma.viewer.app import PLUGIN, open_dock
from tests.rois.shapes import square
from tests.slides import texture, write_slide
from tests.viewer.conftest import close
from tests.viewer.driver import LEFT, PLAIN, Driver, Engine, turn, until


def drop(target, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    QApplication.sendEvent(target, QDragEnterEvent(QPoint(9, 9), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
    QApplication.sendEvent(target, QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, PLAIN))


def slide_layers(viewer):
    return [layer for layer in viewer.layers if getattr(layer, "multiscale", False)]


def test_the_manifest_is_valid_and_complete():
    manifest = PluginManifest.from_distribution(PLUGIN)
    manifest.validate_imports()
    contributions = manifest.contributions
    assert contributions.readers[0].filename_patterns == [f"*{each}" for each in SLIDE_EXTENSIONS]
    for entry, sample in zip(contributions.sample_data[1:], TCGA_SAMPLES, strict=True):
        assert entry.display_name == f"{sample.title} ({sample.size_mb} MB download)"
        assert getattr(plugin, entry.command.partition(".")[2]).args == (sample,)


def test_a_dropped_slide_goes_to_the_dock_with_its_regions(desk, tmp_path):
    path = write_slide(tmp_path / "Ödem 脳.TIF", texture(1500, 1200), 0.5)
    write_annotations(regions := tmp_path / "regions.geojson", Annotations((roi := square(10, 20, 300),)))
    drop(desk.dock.stage.qt_viewer, regions, path)
    desk.settle()
    assert desk.session.path == path
    assert desk.confirmed[0].matches(roi)
    assert all(desk.dock.stage.owns(layer) for layer in desk.viewer.layers)


def test_file_open_prefers_our_reader_and_hands_slides_and_regions_to_the_dock(desk, slides, tmp_path):
    desk.viewer.open(slides[:2], plugin=None)
    until(lambda: desk.session.opened and len(slide_layers(desk.viewer)) == 1)
    assert desk.session.paths == slides[:2]
    write_annotations(regions := tmp_path / "regions.xml", Annotations((roi := square(10, 20, 300),)))
    [layer] = desk.viewer.open(regions, plugin=PLUGIN)
    until(lambda: desk.confirmed and layer not in desk.viewer.layers)
    assert desk.confirmed[0].geometry.equals(roi.geometry)


@pytest.mark.parametrize("name", ["regions.geojson", "regions.xml"])
def test_file_save_writes_the_regions_and_any_other_shapes_in_slide_pixels(desk, tmp_path, name):
    desk.open(write_slide(tmp_path / "slide.tif", texture(600, 500), (0.5, 0.25)))
    desk.review.add(roi := square(10.125, 20, 300, class_name="Tumour", note="mitoses"))
    desk.canvas.regions.layer.save(str(tmp_path / name), plugin=PLUGIN)
    assert read_annotations(tmp_path / name).rois[0].matches(roi)

    in_microns = desk.viewer.add_shapes([[(10, 20), (60, 120)]], shape_type="rectangle", units=("um", "um"))
    in_microns.save(str(tmp_path / name), plugin=PLUGIN)
    assert read_annotations(tmp_path / name).rois[0].geometry.bounds == pytest.approx((40, 40, 240, 240))
    desk.viewer.layers.remove(in_microns)


def test_stepping_through_slides_adds_and_removes_no_layer(analysed, slides):
    desk = analysed
    until(lambda: len(desk.canvas.maps.layers) >= 4)
    desk.open(*slides)
    layers = list(desk.viewer.layers)
    for key in ["PgDown", "PgDown", "PgUp", "PgUp"]:
        desk.press(key)
        picture, slide = desk.screenshot(), desk.session.slide
        x, y = desk.on_screen(slide.width - 50, slide.height / 2).astype(int)
        assert picture[y, x].any()
        assert not picture[y, -2].any()
    assert list(desk.viewer.layers) == layers


def test_no_ordinary_click_reads_the_whole_slide_or_moves_a_layer(desk, tmp_path):
    desk.open(write_slide(tmp_path / "large.svs", np.full((4200, 4200, 3), 200, np.uint8), 0.5))
    desk.analyse()
    layer, qt_viewer = desk.canvas.slide.layer, desk.dock.stage.qt_viewer
    controls = qt_viewer.controls.widgets[layer]
    [resolution] = [box for box in controls.findChildren(QComboBox) if box.itemText(0).startswith("Auto")]
    resolution.setCurrentIndex(1)
    assert (layer.locked_data_level, resolution.currentIndex()) == (None, 0)
    assert qt_viewer.layerButtons.newLabelsButton.isHidden()
    get_app_model().commands.execute_command("napari.window.file.new_layer.new_labels").result()
    assert not any(isinstance(each, Labels) for each in desk.viewer.layers)

    before = desk.screenshot()
    qt_viewer.viewerButtons.ndisplayButton.click()
    turn(0.1)
    qt_viewer.viewerButtons.transposeDimsButton.click()
    turn(0.1)
    layer.affine = [[1, 0, 300], [0, 1, 0], [0, 0, 1]]
    desk.viewer.layers.selection.active = desk.canvas.regions.suggestions
    desk.canvas.regions.suggestions.mode = "select"
    desk.viewer.layers.selection.active = layer
    desk.press("Ctrl+Delete", "F")
    assert desk.canvas.regions.suggestions.mode == "pan_zoom"
    assert np.abs(desk.screenshot().astype(int) - before)[:400].mean() < 0.5


def test_the_dock_follows_the_theme(desk):
    def lightness():
        turn(0.1)
        return desk.dock.grab().toImage().pixelColor(1, 300).lightnessF()

    desk.viewer.theme = "light"
    light = lightness()
    desk.viewer.theme = "dark"
    assert light > 0.7 > 0.3 > lightness()


def test_closing_the_dock_on_a_full_disk_waits_until_the_review_is_saved(new_viewer, slides, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def make_room(*_):
        monkeypatch.setattr("os.fsync", fsync)
        return QMessageBox.StandardButton.Retry

    desk, fsync = Driver(open_dock(new_viewer)), os.fsync
    desk.open(slides[2])
    fingerprint = desk.session.slide.fingerprint
    monkeypatch.setattr("os.fsync", full)
    monkeypatch.setattr(QMessageBox, "warning", make_room)
    desk.review.add(roi := square(10, 20, 300))
    new_viewer.window.remove_dock_widget(desk.dock)
    assert Review(fingerprint).rois == (roi,)


def test_plain_napari_gets_a_lazy_pyramid_then_the_dock_and_survives_closing_both(new_viewer):
    viewer = new_viewer
    [layer] = viewer.open_sample(PLUGIN, "synthetic")
    assert isinstance(layer.data[0], dask.array.Array)
    assert tuple(layer.scale) == (0.5, 0.5)
    until(lambda: viewer.window.dock_widgets)
    desk = Driver(open_dock(viewer))
    until(lambda: desk.session.opened and layer not in viewer.layers)
    desk.review.add(roi := square(10, 20, 300))

    viewer.window.remove_dock_widget(desk.dock)
    turn(0.1)
    assert [each.name for each in viewer.layers] == ["Slide"]
    desk = Driver(open_dock(viewer))
    until(lambda: desk.session.opened and len(slide_layers(viewer)) == 1)
    assert desk.confirmed == [roi]

    others = set(threading.enumerate())
    desk.analyser.use(engine := Engine())
    engine.may_finish.clear()
    desk.dock.slide.analyse()
    desk.display.choose(side_by_side=True)
    until(lambda: desk.maps)
    [analysing] = [each for each in set(threading.enumerate()) - others if each.name.startswith("glioma")]
    review = desk.review
    close(viewer)
    until(lambda: not analysing.is_alive())
    assert review.rois == (roi,)
