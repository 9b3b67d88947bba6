"""What the dock says of a slide and of a case, and what it must never say."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtWidgets import QInputDialog

from napari_glioma.result import TaskResult, recall, remember
from napari_glioma.samples import synthetic_slide
from napari_glioma.slide import open_slide
from tests.analyses import TASKS
from tests.rois.shapes import square
from tests.slides import texture, write_slide
from tests.viewer.driver import Engine, analysis_of, turn, until


def hold_analysis(desk):
    """Start an analysis that has shown its first maps and goes no further."""
    desk.analyser.use(engine := Engine())
    engine.may_finish.clear()
    desk.dock.slide.analyse()
    until(lambda: desk.maps)
    return engine


def test_maps_fill_in_before_the_call_and_cancel_takes_them_back(desk, slides):
    desk.open(slides[0])
    engine = hold_analysis(desk)
    until(lambda: " left" in desk.text(desk.dock.slide.progress))
    assert desk.dock.result.bars.rows == []
    desk.click(desk.dock.slide.progress.cancel)
    until(engine.stopped.is_set)
    assert desk.maps == []
    assert "Press Analyse" in desk.text()
    assert desk.dock.slide.analyse_button.isEnabled()


def test_switching_slides_in_mid_run_shows_nothing_stale(desk, slides):
    desk.open(*slides[:2])
    engine = hold_analysis(desk)
    desk.session.step(1)
    engine.may_finish.set()
    until(engine.stopped.is_set)
    desk.settle(0.3)
    assert desk.session.slide.name.startswith("second")
    assert (desk.analyser.analysis, desk.maps, desk.workspace.guide.suggestions) == (None, [], [])
    for layer in desk.canvas.maps.layers.values():
        layer.visible = True
        assert not layer.data.any()


def test_a_withheld_call_shows_its_reason_and_maps_but_no_probability(desk):
    desk.analyser.use(Engine(withheld=True))
    desk.open(synthetic_slide())
    desk.analyse()
    desk.hover((3000, 3000), (3100, 3100))
    until(desk.canvas.readout.isVisible)
    text = desk.text(desk.dock.result)
    assert "No call" in text and "unlike the training data" in text
    assert "synthetic" in text and "For a real one" in text
    assert "Glioblastoma" not in text and "IDH" not in text
    assert desk.dock.result.bars.rows == []
    assert not desk.dock.result.quantiles.isEnabled()
    assert "Attention rank" in desk.canvas.readout.text.text()
    assert "%" not in desk.canvas.readout.text.text()
    assert desk.maps

    desk.click(desk.dock.result.draw)
    desk.drag((2000, 2000), (3000, 2000), (3500, 3000), (3000, 3500), (2000, 3000), (1800, 2500))
    assert "The slide has no call" in desk.text(desk.dock.result)
    assert (desk.dock.result.headline.text(), len(desk.dock.result.bars.rows)) == ("O", 5)
    desk.drag((6000, 4900))
    assert (desk.dock.result.headline.text(), desk.dock.result.bars.rows) == ("No call", [])


def test_disagreement_and_unreadable_tissue_are_shown_and_it_all_fits_a_small_screen(desk, slides):
    with open_slide(slides[0]) as slide:
        analysis = analysis_of(slide)
    subtype = TaskResult.called(TASKS[0], [0, 0, 0, 0.4, 0.6], {"attention": "GBM", "quantile": "AA"})
    changes = {"tasks": analysis.prediction.tasks | {"subtype": subtype}, "unreadable_fraction": 0.04}
    maps = replace(analysis.maps, unreadable=replace(analysis.maps.unreadable, cells=np.array([[3, 4]], np.int32)))
    remember(replace(analysis, prediction=analysis.prediction.model_copy(update=changes), maps=maps))
    desk.open(slides[0])
    desk.press("N")
    assert "disagree (attention: GBM; quantile: AA)" in desk.text()
    assert "4% of the tissue is unreadable" in desk.text()
    assert "Unreadable tissue" in desk.maps
    turn(0.1)
    assert desk.dock.stage.window.size().height() == 700
    sections = desk.dock.sections
    assert (sections.verticalScrollBar().maximum(), sections.horizontalScrollBar().maximum()) == (0, 0)


def test_every_map_has_a_legend_and_hovering_reads_the_field(analysed):
    desk, maps = analysed, analysed.analyser.maps
    seen = set()
    for _ in range(5):
        [picture] = desk.canvas.maps.pictures
        assert picture.title in desk.canvas.legend.text.text() and (picture.ramp or picture.swatches)
        seen.add(picture.title)
        desk.press("M")
    assert len(seen) == 5
    assert not desk.canvas.legend.isVisible()

    desk.display.choose(kind="predictions", task="molecular", class_name="IDH-mutant")
    assert desk.maps == ["Probability of IDH-mutant, 40x (read at 2 µm/px)"]
    assert desk.dock.result.headline.text() == "IDH-wildtype"
    best = maps.attention[-1].values().argmax()
    desk.hover((0, 0), maps.finest.centres[best])
    until(lambda: "rank 1 of" in desk.canvas.readout.text.text())
    assert f"IDH-mutant {maps.instances['molecular'][best, 1]:.0%}" in desk.canvas.readout.text.text()


def test_attention_follows_the_zoom_and_can_be_pinned_or_picked_from_the_sheet(analysed):
    desk, panel = analysed, analysed.dock.maps
    desk.press("S")
    for power in (5, 10, 40):
        desk.click(desk.canvas.overview.powers[power])
        until(lambda power=power: desk.maps[0].startswith(f"Attention, {power}x"))
    desk.click(panel.pin)
    desk.press("G")
    assert len(panel.contact_sheet.cells) == 3 * 5
    assert f"Head 3: {desk.analyser.maps.attention[1].share(2):.0%}" in desk.text(panel.contact_sheet)
    desk.click(panel.contact_sheet.cells[1, 2])
    assert set(desk.maps) == {
        "Attention, 10x (read at 4 µm/px), head 3",
        "Pinned: Attention, 40x (read at 2 µm/px), mean of the heads",
    }
    desk.click(panel.hide_all)
    assert [layer.name for layer in desk.viewer.layers if layer.visible] == ["Slide"]
    desk.display.choose(pins=())
    until(lambda: not any(layer.name.startswith("Pinned") for layer in desk.viewer.layers))


def test_an_artefact_leaves_the_call_the_plot_and_the_report_also_after_reopening(analysed, save_as, tmp_path):
    desk = analysed
    desk.review.add(artefact := square(0, 0, 1024, class_name="Artefact"))
    assert desk.dock.result.bars.rows == []
    desk.settle()
    assert desk.dock.result.headline.text() == "Anaplastic astrocytoma"

    desk.click(desk.dock.result.quantiles)
    maps = desk.analyser.maps
    votes = maps.instances["subtype"][~maps.unfamiliar & (maps.finest.centres.max(axis=1) > 1024)]
    spread = desk.dock.result.quantile_window.plot.spread
    assert spread.shares == pytest.approx(np.bincount(votes.argmax(1)) / len(votes))
    assert not desk.dock.result.quantile_window.grab().isNull()

    desk.analyser.use(engine := Engine())
    engine.may_finish.clear()
    desk.session.open(desk.session.path)
    until(lambda: desk.maps)
    assert "Glioblastoma" not in desk.text(desk.dock.result)
    save_as(report := tmp_path / "report.html")
    desk.dock.export.report()
    assert "not ready" in desk.text(desk.dock.notices)
    engine.may_finish.set()
    desk.settle()
    assert desk.dock.result.headline.text() == "Anaplastic astrocytoma"
    desk.dock.export.report()
    desk.settle()
    assert "60%" in report.read_text("utf-8") and "80%" not in report.read_text("utf-8")

    desk.analyser.use(Engine(model="1" * 32))
    desk.open(desk.session.path)
    assert desk.dock.result.bars.rows == []
    assert "another model" in desk.text(desk.dock.result)
    desk.review.remove(artefact.id)
    assert desk.dock.result.headline.text() == "Glioblastoma"
    desk.review.add(square(0, 0, 500))
    save_as(regions := tmp_path / "regions.geojson")
    desk.dock.export.regions()
    desk.settle()
    assert regions.exists() and "own calls are left out" in desk.text(desk.dock.notices)


def test_a_case_combines_only_what_is_ticked_less_artefacts_and_from_one_model(desk, slides):
    desk.open(slides[0].parent)
    desk.analyse()
    desk.review.add(square(0, 0, 1024, class_name="Artefact"))
    desk.press("PgDown")
    window, table = desk.dock.slide.case_window, desk.dock.slide.case_window.table
    desk.click(desk.dock.slide.case)

    def tick(row):
        desk.click(table.viewport(), table.visualItemRect(table.item(row, 0)).center())

    assert table.item(0, 2).text().startswith("Anaplastic astrocytoma 60%")
    assert not window.combined.isVisible()
    tick(0)
    tick(1)
    assert "needs a result" in window.about.text()
    desk.click(window.analyse_rest)
    assert window.combined.text().startswith("One patient: Glioblastoma 45%")
    assert "first.svs, second.svs as one patient" in window.about.text()
    assert table.item(2, 2).text().startswith("Glioblastoma 80%")

    desk.analyser.use(Engine(model="1" * 32))
    desk.analyse()
    assert not window.combined.isVisible()
    assert "different models" in window.about.text()


def test_an_unknown_resolution_is_asked_for_and_remembered(desk, tmp_path, monkeypatch):
    desk.open(path := write_slide(tmp_path / "unknown.tif", texture(700, 600), None))
    assert desk.canvas.overview.power.text() == "? x"
    answers = iter([("", False), ("big", True), ("400", True), ("0,5", True)])
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: next(answers))
    desk.analyse()
    assert desk.analyser.analysis is None
    desk.analyse()
    assert desk.analyser.analysis.provenance.spacing == (0.5, 0.5)
    assert {str(layer.units[0]) for layer in desk.viewer.layers} == {"micrometer"}
    with open_slide(path) as slide:
        assert recall(slide.fingerprint, slide.spacing)


def test_a_bad_file_is_refused_with_its_cause_and_the_next_one_opens(desk, slides, tmp_path):
    (broken := tmp_path / "broken.svs").write_bytes(b"not a slide")
    desk.open(broken, slides[2])
    assert "broken.svs" in desk.text(desk.dock.notices)
    desk.press("PgDown")
    assert desk.session.slide.width == 900
    assert desk.text(desk.dock.notices) == ""


def test_the_label_shows_only_on_request_and_never_beside_another_slide(desk, slides):
    desk.open(*slides[:2])
    window = desk.dock.slide.details_window
    desk.click(desk.dock.slide.details)
    assert "3,072 × 2,048 px" in window.facts.text()
    assert window.label.pixmap().isNull()
    desk.click(window.show_label)
    assert not window.label.pixmap().isNull()
    desk.session.step(1)
    assert not window.isVisible()


REOPEN = """
import sys
from pathlib import Path

import napari
from qtpy.QtCore import QTimer

from napari_glioma.viewer import launch
from napari_glioma.viewer.app import open_dock


def look():
    dock = open_dock(napari.current_viewer())
    if dock.workspace.guide.pictures:
        print(len(dock.canvas.maps.pictures), dock.result.headline.text(), "torch" in sys.modules)
        dock.stage.window.close()
    else:
        QTimer.singleShot(50, look)


run = napari.run
napari.run = lambda: (QTimer.singleShot(0, look), run())
launch([Path(sys.argv[1])])
"""


def test_launch_reopens_a_slide_with_its_maps_and_without_torch(slides, tmp_path, monkeypatch):
    with open_slide(slides[0]) as slide:
        remember(analysis_of(slide))
    monkeypatch.setenv("NAPARI_CONFIG", str(tmp_path / "settings.yaml"))
    ended = subprocess.run([sys.executable, "-c", REOPEN, slides[0]], capture_output=True, text=True, timeout=180)
    assert (ended.returncode, ended.stdout) == (0, "1 Glioblastoma False\n"), ended.stderr
