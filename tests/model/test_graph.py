import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_glioma.model.graph import Layout
from tests.analyses import SCALES

LAYOUT = Layout(SCALES)


def dense_adjacency(bags):
    """Pair by pair, from each field's square in microns."""
    sizes = np.array([scale.field_um for scale in SCALES])[bags.levels]
    low = bags.cells * sizes[:, None]
    high = low + sizes[:, None]
    contains = ((low[:, None] <= low) & (high[:, None] >= high)).all(2)
    beside = (sizes[:, None] == sizes) & (np.abs(low[:, None] - low).sum(2) == sizes)
    same_bag = bags.bag[:, None] == bags.bag
    matrix = ((contains | contains.T | beside) & same_bag) + np.diag(4.0 - (beside & same_bag).sum(1))
    return matrix / matrix.sum(1, keepdims=True)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(0.1, 1))
def test_the_sparse_graph_is_the_dense_one(seed, share):
    rng = np.random.default_rng(seed)
    blocks = np.concatenate([rng.permutation(np.argwhere(np.ones((2, 3))))[:3] for _ in range(2)])
    bags = LAYOUT.bags(blocks, rng.random((6, 69)) < share, np.repeat([0, 1], 3))
    values, dense = rng.random((len(bags.bag), 3), np.float32), dense_adjacency(bags)
    assert np.allclose(bags.adjacency.toarray(), dense)
    assert np.allclose(bags.propagate(values), dense @ values, atol=1e-6)
    tensor = torch.tensor(values, requires_grad=True)
    bags.propagate(tensor).square().sum().backward()
    assert np.allclose(tensor.grad, 2 * dense.T @ dense @ values, atol=1e-4)


def test_a_block_holds_1_4_and_64_fields():
    assert np.bincount(LAYOUT.levels).tolist() == [1, 4, 64]


def test_a_coarse_field_votes_when_half_of_it_does():
    finest = np.zeros((8, 8), bool)
    finest[:2, :4] = finest[7, 7] = True
    assert LAYOUT.voters(finest.reshape(1, 64))[0, :5].tolist() == [False, True, False, False, False]
    assert LAYOUT.covered(finest.reshape(1, 64))[0, :5] == pytest.approx([9 / 64, 0.5, 0, 0, 1 / 16])


def test_the_graph_grows_with_the_nodes_not_their_square():
    bags = LAYOUT.bags(np.argwhere(np.ones((40, 40))), np.ones((1600, 69), bool))
    assert bags.adjacency.shape[0] > 100_000
    assert bags.adjacency.nnz < 9 * bags.adjacency.shape[0]
