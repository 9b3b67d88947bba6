"""Fit the heads, and what counts as familiar, to stored features."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from napari_glioma.analysis.blocks import Blocks, finest_fields, tissue_fields
from napari_glioma.analysis.threads import one_core
from napari_glioma.model.familiarity import Familiarity, surroundings
from napari_glioma.model.graph import Bags, Layout
from napari_glioma.model.heads import Heads
from napari_glioma.training.cohort import Image
from napari_glioma.training.loss import class_precision, image_weights, pooling_loss, weight_penalty
from napari_glioma.training.recipe import Recipe
from napari_glioma.training.views import View

_BATCH = 32
_FAMILIARITY_FIELDS = 40_000
_LEAST_STEPS = 100
"""A small cohort gets more epochs than the recipe names, to make this many."""


def collate(samples: Sequence[Blocks], layout: Layout) -> tuple[Tensor, Bags]:
    """The features (n, features) and nodes of several images, one bag each."""
    blocks = np.concatenate(samples)
    nodes = layout.voters(tissue_fields(blocks))
    bag = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    return torch.from_numpy(blocks["features"][nodes]), layout.bags(blocks["cell"], nodes, bag)


@one_core()  # The tensors are small, and the result does not depend on the machine's cores.
def fit_heads(
    images: Sequence[Image],
    views: Sequence[Sequence[View]],
    layout: Layout,
    class_counts: Sequence[int],
    recipe: Recipe,
) -> Heads:
    """Each step shows a batch of images, each in one of its views. The poolings share batches, but no weights."""
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    heads = Heads(recipe.heads, views[0][0].dtype["features"].shape[1], len(layout.scales), class_counts)
    possible = torch.from_numpy(np.array([image.possible for image in images]))
    weights = torch.from_numpy(image_weights(images, class_counts, recipe.balance))
    precision = class_precision(images, class_counts)

    def draw(batch: NDArray[np.intp]) -> tuple[Tensor, Bags]:
        return collate(
            [views[i][int(rng.integers(len(views[i])))].sample(recipe.bag_blocks, rng) for i in batch.tolist()], layout
        )

    _fit_standardisation(heads, *draw(rng.permutation(len(images))[: 8 * _BATCH]))
    batches = -(-len(images) // _BATCH)
    epochs = max(recipe.epochs, -(-_LEAST_STEPS // batches))
    optimiser = torch.optim.Adam(heads.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, epochs * batches, pct_start=0.1)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(images)), batches):
            features, bags = draw(batch)
            losses = [
                pooling_loss(heads.poolings[name], embedded, bags, possible[batch], weights[batch])
                for name, embedded in heads.embed(features, bags.levels).items()
            ]
            losses += [weight_penalty(pooling, precision, recipe) for pooling in heads.poolings.values()]
            optimiser.zero_grad()
            torch.stack(losses).sum().backward()
            optimiser.step()
            schedule.step()
    return heads.eval()


def fit_familiarity(views: Sequence[Sequence[View]], seed: int) -> Familiarity:
    """On an equal, bounded sample of every view of every image."""
    rng = np.random.default_rng(seed)
    quota = -(-_FAMILIARITY_FIELDS // len(views))
    contexts, glasses = [], []
    for each in views:
        context, glass = surroundings(*finest_fields(np.concatenate([view.sample(4, rng) for view in each])))
        chosen = rng.permutation(len(context))[:quota]
        contexts.append(context[chosen])
        glasses.append(glass[chosen])
    image = np.repeat(np.arange(len(views)), [len(each) for each in contexts])
    return Familiarity.fitted(torch.cat(contexts), torch.cat(glasses), image)


def _fit_standardisation(heads: Heads, features: Tensor, bags: Bags) -> None:
    for level in np.unique(bags.levels):
        std, heads.feature_mean[level] = torch.std_mean(features[bags.levels == level].float(), 0, correction=0)
        # A channel that is nearly dead in the cohort must not be blown up on a slide.
        heads.feature_std[level] = std + 0.1 * std.mean() + 1e-6
