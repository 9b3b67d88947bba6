"""Many simple polygons at once, such as the outlines of cells. One at a time, each call costs more than its work."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

MOST_VERTICES = 1000
"""A longer ring may be a scribble, on which even the check for validity is slow."""


def simple_polygons(rings: Sequence[Sequence[Any]]) -> NDArray[np.object_]:
    """The polygon of each ring of (x, y) pairs, or None if it is long, crosses itself or repeats a vertex."""
    polygons = np.full(len(rings), None)
    usable = [place for place, ring in enumerate(rings) if 4 <= len(ring) < MOST_VERTICES]
    if usable:
        lengths = np.array([len(rings[place]) for place in usable])
        numbers = chain.from_iterable(chain.from_iterable(rings[place] for place in usable))
        points = np.fromiter(numbers, float, 2 * lengths.sum()).reshape(-1, 2)
        owners = np.repeat(np.arange(len(usable)), lengths)
        made = shapely.polygons(shapely.linearrings(points, indices=owners))
        x, y = points.T
        made[owners[1:][(x[1:] == x[:-1]) & (y[1:] == y[:-1]) & (owners[1:] == owners[:-1])]] = None
        polygons[usable] = np.where(shapely.is_valid(made), made, None)
    return polygons


def vertices_of(shapes: NDArray[np.object_]) -> list[list[tuple[float, float]]]:
    """Each shape's vertices. A ring ends with its first one again, and None has none."""
    points = list(zip(*shapely.get_coordinates(shapes).T.tolist(), strict=True))
    return [points[start:stop] for start, stop in pairwise([0, *shapely.get_num_coordinates(shapes).cumsum().tolist()])]


def has_one_ring(shapes: NDArray[np.object_]) -> NDArray[np.bool_]:
    return (shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON) & (shapely.get_num_interior_rings(shapes) == 0)
