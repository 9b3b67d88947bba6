"""The most cellular stretch of a slide."""

import heapq
import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from napari_glioma.core.filters import window_sums
from napari_glioma.result import Fields

Cell = tuple[int, int]

_STARTS = 8


@dataclass(frozen=True)
class CellularArea:
    geometry: shapely.Geometry
    """In level-0 pixels."""
    mm2: float
    count: int
    """The estimated number of nuclei in its voting fields, of every kind of cell."""

    @property
    def per_mm2(self) -> float:
        return self.count / self.mm2


def best_area(
    fields: Fields, counts: ArrayLike, voting: ArrayLike, mm2: float, square: bool = False
) -> CellularArea | None:
    """The stretch of `mm2` square millimetres with the most nuclei, or None if no field votes.

    `counts` gives the nuclei in each of `fields`, and `voting` which of them may be used. The stretch is one compact
    piece of voting fields, and is smaller than `mm2` if no piece is that large. With `square` it is a square of exactly
    that area, such as a counting frame, which may take in other fields but gets no nuclei from them.
    """
    if not 0 < mm2 < math.inf:
        raise ValueError(f"An area must be above 0 mm², not {mm2}.")
    usable = fields.raster(voting, False, bool)
    if not usable.any():
        return None
    nuclei = np.where(usable, fields.raster(counts, 0, float), 0)
    field_mm2 = (fields.scale.field_um / 1000) ** 2
    if square:
        side = math.sqrt(mm2 / field_mm2)
        corner, count = _best_square(nuclei, side)
        return CellularArea(_outline(fields, np.array([corner]), side), mm2, round(count))
    cells = _best_piece(nuclei, usable, max(round(mm2 / field_mm2), 1))
    return CellularArea(_outline(fields, cells, 1), len(cells) * field_mm2, round(nuclei[tuple(cells.T)].sum()))


def _best_square(nuclei: NDArray[np.float64], side: float) -> tuple[tuple[float, float], float]:
    """The top row and left column of the best square within the grid, and its nuclei. It may end in part of a field."""
    sums, corners = nuclei, []
    for _ in range(2):
        length = len(sums)
        # The best square has an edge on a field's edge, or is centred if it is larger than the grid.
        starts = np.arange(math.floor(length - side) + 1) if side <= length else np.array([(length - side) / 2])
        starts = np.union1d(starts, length - side - starts)
        edges = np.arange(length)
        overlaps = np.minimum(edges + 1, starts[:, None] + side) - np.maximum(edges, starts[:, None])
        sums = (np.maximum(overlaps, 0) @ sums).T
        corners.append(starts)
    # Of the squares that hold all of a small fragment, take the middle one.
    best = np.argwhere(sums >= sums.max() * (1 - 1e-9))
    row, column = best[np.linalg.norm(best - best.mean(axis=0), axis=1).argmin()]
    return (corners[0][row], corners[1][column]), sums[row, column]


def _best_piece(nuclei: NDArray[np.float64], usable: NDArray[np.bool_], size: int) -> NDArray[np.intp]:
    """(n, 2): the cells of the best of a few pieces, grown from the most promising places."""
    radius = min(round(math.sqrt(size) / 2), max(nuclei.shape))
    around = window_sums(np.pad(nuclei, radius), radius)[radius:, radius:][: len(nuclei), : nuclei.shape[1]]
    density = window_sums(nuclei, 1) / np.maximum(window_sums(usable, 1), 1)
    untried = usable.copy()
    pieces: list[NDArray[np.intp]] = []
    while untried.any() and len(pieces) < _STARTS:
        row, column = np.unravel_index(np.where(untried, around, -1).argmax(), nuclei.shape)
        pieces.append(_grow((int(row), int(column)), density, usable, size))
        untried[tuple(pieces[-1].T)] = False
    return max(pieces, key=lambda cells: (len(cells) == size, nuclei[tuple(cells.T)].sum()))


def _grow(start: Cell, density: NDArray[np.float64], usable: NDArray[np.bool_], size: int) -> NDArray[np.intp]:
    """Add the densest neighbour in turn. Distance counts against a field, so that the piece can be dissected."""
    cells: list[Cell] = []
    frontier, seen = [(0.0, start)], {start}
    while frontier and len(cells) < size:
        _, (row, column) = heapq.heappop(frontier)
        cells.append((row, column))
        for cell in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if cell not in seen and 0 <= cell[0] < len(usable) and 0 <= cell[1] < usable.shape[1] and usable[cell]:
                seen.add(cell)
                heapq.heappush(frontier, (-(density[cell] + 1) / (size + math.dist(cell, start) ** 2), cell))
    return np.array(cells)


def _outline(fields: Fields, corners: NDArray, side: float) -> shapely.Geometry:
    """Squares at (row, column), joined on the grid, where their edges meet exactly, and then put on the slide."""
    rows, columns = corners.T
    joined = shapely.union_all(shapely.box(columns, rows, columns + side, rows + side)).simplify(0)
    return shapely.transform(joined, lambda points: fields.origin + points * fields.size)
