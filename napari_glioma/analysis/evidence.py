"""What the model makes of each field, and of any choice of fields together."""

from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from napari_glioma.analysis.blocks import Blocks, finest_fields, tissue_fields
from napari_glioma.analysis.withholding import Subject, reason_to_withhold
from napari_glioma.model import Model
from napari_glioma.model.calibration import by_task, tempered
from napari_glioma.model.pooling import AttentionPooling
from napari_glioma.result import Prediction, TaskResult

_CHUNK_BLOCKS = 64
_DROPOUT_PASSES = 16


class Evidence:
    """Nodes run block by block. `finest` picks the nodes of the finest scale, in whose order fields are chosen."""

    @torch.inference_mode()
    def __init__(self, model: Model, blocks: Blocks) -> None:
        self.model, layout = model, model.layout
        self._cells, self._tissue = blocks["cell"].copy(), tissue_fields(blocks)
        self._nodes = layout.covered(self._tissue) > 0
        self.bags = layout.bags(self._cells, self._nodes)
        self.finest = self.bags.levels == len(layout.scales) - 1
        self.tissue_shares = blocks["tissue"][self._tissue].astype(np.float32)
        embedded, distances = [], []
        for start in range(0, max(len(blocks), 1), _CHUNK_BLOCKS):
            chunk = slice(start, start + _CHUNK_BLOCKS)
            features, nodes = blocks["features"][chunk], self._nodes[chunk]
            embedded.append(model.heads.embed(torch.from_numpy(features[nodes]), layout.levels[np.nonzero(nodes)[1]]))
            distances.append(model.familiarity.distances(*finest_fields(blocks[chunk])))
        self._embedded = {name: torch.cat([each[name] for each in embedded]) for name in model.heads.poolings}
        self.distances = np.concatenate(distances)
        self.unfamiliar = self.distances > model.familiarity.cut.item()

    @torch.inference_mode()
    def attention(self, with_variance: bool = True) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each node's weights (n, heads) and their variance (n,), with all tissue in the graph."""
        heads = self.model.heads
        if not self.finest.any():
            return np.empty((0, heads.card.attention_heads), np.float32), np.empty(0, np.float32)
        pooling = cast(AttentionPooling, heads.poolings[heads.attention_name])
        weights, variance = pooling.attend(
            self._embedded[heads.attention_name], self.bags, _DROPOUT_PASSES if with_variance else 0
        )
        return weights.numpy(), variance.numpy()

    def instances(self) -> dict[str, NDArray[np.float32]]:
        card = self.model.card
        probabilities = self._embedded[self.model.heads.instance_name].numpy()[self.finest]
        return dict(zip((task.name for task in card.tasks), by_task(probabilities, card.class_counts), strict=True))

    def predict(
        self, chosen: NDArray[np.bool_] | None = None, unreadable: int = 0, subject: Subject = "slide"
    ) -> Prediction:
        """From the `chosen` finest fields, as if there were no others but `unreadable` more that could not be read."""
        card = self.model.card
        chosen = np.ones_like(self.unfamiliar) if chosen is None else chosen
        voting, field_mm2 = chosen & ~self.unfamiliar, card.scales[-1].field_um ** 2 / 1e6
        unfamiliar = float(self.unfamiliar[chosen].mean()) if chosen.any() else 0.0
        lost = unreadable / max(unreadable + int(chosen.sum()), 1)
        reason = reason_to_withhold(card.withholding, subject, chosen.sum() * field_mm2, unfamiliar, lost)
        # A withheld call's probabilities serve evaluation only, and the few familiar fields would be a poor sample.
        pooled = self.log_probabilities(chosen if reason else voting)
        mean = by_task(np.mean(list(pooled.values()), 0), card.class_counts)
        tasks = {}
        for index, task in enumerate(card.tasks):
            probabilities = tempered(mean[index], card.temperatures[task.name])
            calls = {
                name.replace("-", " "): task.classes[by_task(each, card.class_counts)[index].argmax()]
                for name, each in pooled.items()
            }
            tasks[task.name] = (
                TaskResult.withheld(task, probabilities) if reason else TaskResult.called(task, probabilities, calls)
            )
        return Prediction(
            status="withheld" if reason else "called",
            reason=reason,
            tissue_mm2=float(self.tissue_shares[chosen].sum(dtype=np.float64)) * field_mm2,
            unfamiliar_fraction=unfamiliar,
            unreadable_fraction=lost,
            tasks=tasks,
        ).worded(card.tasks)

    @torch.inference_mode()
    def log_probabilities(self, chosen: NDArray[np.bool_]) -> dict[str, NDArray[np.float32]]:
        """Each pooling's (classes,), on the graph of the chosen finest fields and the coarser ones that they fill."""
        card, layout = self.model.card, self.model.layout
        if not chosen.any():
            return {name: np.zeros(sum(card.class_counts), np.float32) for name in card.heads.poolings}
        finest = np.zeros_like(self._tissue)
        finest[self._tissue] = chosen
        nodes = layout.voters(finest)
        index = torch.from_numpy(np.flatnonzero(nodes[self._nodes]))
        embedded = {name: self._embedded[name].index_select(0, index) for name in card.heads.poolings}
        return {
            name: each[0].numpy()
            for name, each in self.model.heads.pool(embedded, layout.bags(self._cells, nodes)).items()
        }
