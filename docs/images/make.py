"""Remake the screenshots, from the synthetic sample.

Run `xvfb-run -a -s "-screen 0 1600x1000x24" python docs/images/make.py` in a checkout.
"""

import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))


def main(scratch: str) -> None:
    os.environ |= {"NAPARI_GLIOMA_DATA": scratch, "NAPARI_CONFIG": str(Path(scratch, "napari.yaml"))}
    from napari_glioma.samples import synthetic_slide
    from napari_glioma.viewer.app import workstation
    from tests.viewer.driver import Driver

    desk = Driver(workstation())
    desk.viewer.window.set_geometry(0, 0, 1366, 700)
    desk.focus()

    def shoot(name: str) -> None:
        desk.settle(1)
        desk.dock.adapter.window.grab().save(str(HERE / name), quality=85 if name.endswith(".jpg") else 0)

    desk.open(synthetic_slide())
    desk.review.set_known_glioma(True)
    desk.press("Ctrl+Return", "E")
    desk.drag((3000, 1300), (4000, 2200), (4800, 3000))
    desk.press("1")
    desk.camera.frame((0, 0, 7800, 5600), fill=1)
    desk.dock.regions.tabs.setCurrentWidget(desk.dock.regions.gallery)
    shoot("workstation.png")
    desk.press("N", "1", "X", "X", "A")
    shoot("suggestion.jpg")
    desk.session.regions.select("")
    desk.press("F", "M", "C", "+")
    shoot("side-by-side.jpg")
    desk.viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
