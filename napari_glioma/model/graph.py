"""The pyramid graph, kept sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from napari_glioma.core.scale import Scale

_STRIDE = 2**20
"""More than any grid's side, so that a bag, a row and a column pack into one integer."""


class Layout:
    """The fields of one *block*, which is a field of the coarsest scale. Slots run coarse to fine, row by row."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = tuple(scales)
        self.block_um = scales[0].field_um
        self.block_pixels = round(self.block_um / scales[-1].read_mpp)
        self.sides = np.array([round(self.block_um / scale.field_um) for scale in scales])
        self.levels = np.repeat(np.arange(len(scales)), self.sides**2)
        self.offsets = np.concatenate([np.argwhere(np.ones((side, side))) for side in self.sides])
        self.finest = self.levels == len(scales) - 1
        ratios = (self.sides[-1] // self.sides[self.levels])[:, None]
        self._contains = (self.offsets[self.finest, None] // ratios == self.offsets).all(2).astype(np.float32)

    def covered(self, finest: NDArray[np.bool_]) -> NDArray[np.float32]:
        """(blocks, slots): how much of each field the chosen finest fields, (blocks, finest slots), make up."""
        return finest @ self._contains / self._contains.sum(0)

    def voters(self, finest: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(blocks, slots): the chosen finest fields, and each coarser one that they make up at least half of."""
        return self.covered(finest) >= 0.5

    def bags(
        self, blocks: NDArray[np.integer], nodes: NDArray[np.bool_], bag: NDArray[np.intp] | None = None
    ) -> "Bags":
        """The `nodes` (blocks, slots) of blocks at (row, column), in one bag or, given each block's, in several."""
        block, slot = np.nonzero(nodes)
        levels = self.levels[slot]
        cells = blocks[block] * self.sides[levels, None] + self.offsets[slot]
        return Bags(self.sides, levels, cells, np.zeros_like(block) if bag is None else bag[block])


@dataclass(frozen=True, eq=False)
class Bags:
    """The nodes of one or more images. Bags are numbered from 0, in order, and none is empty."""

    sides: NDArray[np.intp]
    levels: NDArray[np.intp]
    cells: NDArray[np.intp]
    bag: NDArray[np.intp]

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """(n, n), with rows that sum to 1.

        A field is joined to itself, its four neighbours, and the fields of other scales that contain it or that it
        contains. It stands in for each neighbour that it lacks, as its mirror image would, so a lone training region
        has the same graph as that tissue in the middle of a slide.
        """
        by_level = [np.flatnonzero(self.levels == level) for level in range(len(self.sides))]
        indexes = [_Index(nodes, self._keys(nodes, 1)) for nodes in by_level]
        edges = []
        for nodes, index in zip(by_level, indexes, strict=True):
            edges.append((nodes, nodes))
            for step in (-1, 1, -_STRIDE, _STRIDE):
                found = index.find(index.keys + step)
                edges.append((index.nodes, np.where(found < 0, index.nodes, found)))
        for coarse, fine in combinations(range(len(self.sides)), 2):
            parents = indexes[coarse].find(self._keys(by_level[fine], self.sides[fine] // self.sides[coarse]))
            children, parents = by_level[fine][parents >= 0], parents[parents >= 0]
            edges += [(children, parents), (parents, children)]
        rows, columns = (np.concatenate(ends) for ends in zip(*edges, strict=True))
        weights = (1 / np.bincount(rows)).astype(np.float32)[rows]
        return sparse.csr_array((weights, (rows, columns)), shape=(len(self.bag),) * 2)

    def propagate(self, values: Tensor) -> Tensor:
        """`adjacency @ values`, for values (n, width). Unlike torch's sparse product, this is quick in both passes."""
        matrix = self.adjacency
        indices, starts, weights = (
            torch.from_numpy(part).to(values.device) for part in (matrix.indices, matrix.indptr[:-1], matrix.data)
        )
        return functional.embedding_bag(indices, values, starts, mode="sum", per_sample_weights=weights)

    def pad(self, values: Tensor, fill: float, finest: bool = False) -> Tensor:
        """(n, ...) as (bags, longest, ...), of all nodes or of the finest alone."""
        nodes = np.flatnonzero(self.levels == len(self.sides) - 1) if finest else np.arange(len(self.bag))
        if not self.bag[-1]:
            return (values.index_select(0, torch.from_numpy(nodes).to(values.device)) if finest else values)[None]
        bag = self.bag[nodes]
        place = np.arange(len(bag)) - np.searchsorted(bag, bag)
        padded = values.new_full((bag[-1] + 1, place.max() + 1, *values.shape[1:]), fill)
        padded[bag, place] = values[nodes]
        return padded

    def instance_counts(self) -> Tensor:
        return torch.from_numpy(np.bincount(self.bag[self.levels == len(self.sides) - 1]))

    def _keys(self, nodes: NDArray[np.intp], coarsening: int) -> NDArray[np.int64]:
        rows, columns = (self.cells.take(nodes, 0) // coarsening).T
        return (self.bag[nodes].astype(np.int64) * _STRIDE + rows) * _STRIDE + columns


class _Index:
    """Finds the nodes of one scale by their keys."""

    def __init__(self, nodes: NDArray[np.intp], keys: NDArray[np.int64]) -> None:
        order = np.argsort(keys)
        self.nodes, self.keys = nodes[order], keys[order]

    def find(self, keys: NDArray[np.int64]) -> NDArray[np.intp]:
        """Each key's node, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.nodes[places], -1)
