"""Scores `find_nuclei` on fields with marked centres, and tunes its settings on half of them.

The table has the columns `slide`, `mpp` and `centroids`, which names a table of `x` and `y` in the slide's pixels.
"""

import argparse
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from napari_glioma.nuclei import find_nuclei
from napari_glioma.nuclei.detection import Hills, Settings, find_hills
from napari_glioma.slide import Pixels, open_slide

MATCH_UM = 4
START = Settings(1.1, 0.5, 1.9, 0.93, 0.4, 0.11, 1.05, 0.65, 0.3)
SHAPE_STEPS = {"blur": 0.15, "sharpening": 0.2, "tallest": 0.4, "joining": 0.02, "outline": 0.1}
WEIGHT_STEPS = {"area_weight": 0.08, "roughness_weight": 0.15, "crowding_weight": 0.12}


@dataclass(frozen=True, eq=False)
class Field:
    """Positions are in µm, and so are the pixels."""

    patient: str
    mpp: float
    pixels: Pixels
    marked: NDArray[np.float64]
    found: NDArray[np.float64]


def read_fields(table: Path) -> list[Field]:
    fields = []
    for row in pd.read_csv(table).itertuples():
        with open_slide(table.parent / row.slide, row.mpp) as slide:
            width, height = int(slide.width * row.mpp), int(slide.height * row.mpp)
            pixels = slide.read((0, 0, width / row.mpp, height / row.mpp), (width, height))
            found = find_nuclei(slide) * row.mpp
        barcode = re.search(r"TCGA-\w\w-\w{4}", row.slide)
        marked = pd.read_csv(table.parent / row.centroids)[["x", "y"]].to_numpy() * row.mpp
        fields.append(Field(barcode[0] if barcode else row.slide, row.mpp, pixels, marked, found))
    return fields


def scores(fields: list[Field], found: list[NDArray[np.float64]]) -> dict[str, float]:
    """Each mark is matched with one centre at most."""
    marks, counts = np.array([len(field.marked) for field in fields]), np.array([len(each) for each in found])
    near = (csr_array(cdist(each, field.marked) <= MATCH_UM) for field, each in zip(fields, found, strict=True))
    hits = np.array([(maximum_bipartite_matching(pairs) >= 0).sum() for pairs in near])
    return {
        "F1, pooled": 2 * hits.sum() / (marks + counts).sum(),
        "F1, mean of fields": np.mean(2 * hits / (marks + counts)),
        "Median count error": np.median(np.abs(counts / marks - 1)),
        "Mean count error": np.mean(np.abs(counts / marks - 1)),
        "Found over marked": counts.sum() / marks.sum(),
    }


@cache
def hills_of(field: Field, *shape: float) -> Hills:
    return find_hills(field.pixels, np.ones(field.pixels.shape[:2], bool), Settings(*shape))


def found_with(settings: Settings, fields: list[Field]) -> list[NDArray[np.float64]]:
    every = (hills_of(field, *(getattr(settings, name) for name in SHAPE_STEPS)) for field in fields)
    return [hills.centres[hills.are_nuclei(settings)] for hills in every]


def tune(fields: list[Field]) -> Settings:
    """Move one setting at a time while that helps, each time with the least score that suits it."""

    def merit(settings: Settings) -> float:
        result = scores(fields, found_with(settings, fields))
        return result["F1, pooled"] + result["F1, mean of fields"] - 0.5 * result["Mean count error"]

    def with_least_score(settings: Settings) -> Settings:
        least_scores = (round(settings.least_score + change / 20, 2) for change in range(-8, 9))
        return max((replace(settings, least_score=score) for score in least_scores), key=merit)

    best = with_least_score(with_least_score(START))
    for name, size in (WEIGHT_STEPS | SHAPE_STEPS).items():
        for step in (size, -size):
            while True:
                tried = with_least_score(replace(best, **{name: round(getattr(best, name) + step, 2)}))
                if merit(tried) < merit(best) + 0.002:
                    break
                best = tried
    return best


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.nuclei", description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--tune", action="store_true", help="also tune on each half, and score on the other")
    arguments = parser.parse_args()
    fields = read_fields(arguments.table)
    groups = {"All": fields} | {f"{mpp} µm/px": [each for each in fields if each.mpp == mpp] for mpp in (0.5, 0.25)}
    rows = {name: scores(group, [field.found for field in group]) for name, group in groups.items() if group}
    if arguments.tune:
        patients = sorted({field.patient for field in fields})
        first, second = ([field for field in fields if field.patient in patients[half::2]] for half in (0, 1))
        rows["Tuned on the other half"] = scores(
            first + second, found_with(tune(second), first) + found_with(tune(first), second)
        )
        print("Tuned on all:", tune(fields))
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
