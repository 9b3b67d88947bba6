"""The viewer with the bundled model behind it."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest

from napari_glioma.samples import synthetic_slide
from napari_glioma.viewer.state.engine import Engine
from tests.slides import texture, write_slide
from tests.viewer.driver import turn


def command_line_result(slide, out):
    command = [sys.executable, "-c", "from napari_glioma.cli import main; main()", "analyze", slide, "--out", out]
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=True).stdout)


def test_the_real_glioma_goes_all_the_way_and_agrees_with_the_command_line(desk, real_data, tmp_path, save_as):
    slide = real_data / "slides" / "unlabelled-glioma-20x.svs"
    desk.analyser.use(Engine())
    desk.open(slide)
    desk.press("Ctrl+Return", "S", "D", "R")
    desk.drag((4000, 11000), (5000, 12000), (8000, 14000))
    assert desk.workspace.questions.answers.alone.tissue_mm2 > 1
    save_as(tmp_path / "regions.geojson")
    desk.press("Ctrl+E")
    assert json.loads((tmp_path / "regions.geojson").read_text("utf-8"))["features"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_GLIOMA_CACHE", str(tmp_path / "cache"))
        expected = command_line_result(slide, tmp_path / "out")
    assert desk.analyser.call.status == expected["status"]
    for name, task in expected["tasks"].items():
        assert desk.analyser.call.tasks[name].probabilities == pytest.approx(task["probabilities"], abs=1e-4)


def test_a_model_folder_and_a_device_are_chosen_in_the_dock(desk, tmp_path):
    from napari_glioma.model.folder import BUNDLED

    card = shutil.copytree(BUNDLED, tmp_path / "ours") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text("utf-8")) | {"name": "our lab's"}), "utf-8")
    window, before = desk.dock.slide.model_window, desk.analyser.engine
    desk.open(synthetic_slide())
    desk.click(desk.dock.slide.model)
    window.folder.value = tmp_path
    desk.click(window.apply)
    assert desk.analyser.engine is before
    assert str(tmp_path) in window.status.text()

    window.folder.value, window.device.value = card.parent, "cpu"
    desk.click(window.apply)
    desk.analyse()
    assert desk.analyser.analysis.provenance.model_name == "our lab's"
    assert "synthetic" in desk.text(desk.dock.result)


@pytest.mark.slow
def test_fifty_slides_in_one_viewer_leave_nothing_behind(desk, tmp_path):
    desk.analyser.use(Engine())
    desk.open(
        *(write_slide(tmp_path / f"{n:02}.svs", texture(1536, 1024, seed=n), compression="jpeg") for n in range(50))
    )
    process, usage = psutil.Process(), []
    for _ in range(50):
        desk.press("Ctrl+Return", "N", "A", "M")
        assert desk.analyser.call
        turn(0.2)
        usage.append((process.memory_info().rss / 2**20, process.num_threads(), len(process.open_files())))
        desk.press("PgDown")
    early, late = ([max(figures) for figures in zip(*part, strict=True)] for part in (usage[10:20], usage[40:]))
    assert late[0] - early[0] < 60, usage
    assert late[1] <= early[1] + 2 and late[2] <= early[2], usage
