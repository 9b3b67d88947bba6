"""Ways from the features of many fields to one prediction.

All tasks share one axis of `classes`, on which each has its own softmax. Weights that are about to be loaded (on the
meta device) get no first values, because arithmetic there imports torch's compiler, which takes seconds.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_glioma.model.card import HeadsCard, PoolingName
from napari_glioma.model.graph import Bags

_TINY = 1e-6


class Pooling(nn.Module, ABC):
    """Work that is per field (`embed`) stands apart from work that is per bag (`pool`), so regions are quick to ask."""

    classifier: nn.Linear

    def __init__(self, class_counts: Sequence[int]) -> None:
        super().__init__()
        self.class_counts = list(class_counts)
        self.classes = sum(class_counts)

    @abstractmethod
    def embed(self, features: Tensor) -> Tensor:
        """(n, features) to (n, any)."""

    @abstractmethod
    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        """(n, any) to log-probabilities (bags, classes)."""

    def lessons(self, embedded: Tensor, bags: Bags) -> list[tuple[Tensor, Tensor | None]]:
        """The log-probabilities that training holds to a label, and each row's bag if there is not one row a bag."""
        return [(self.pool(embedded, bags), None)]

    def normalise(self, logits: Tensor) -> Tensor:
        return torch.cat([task.log_softmax(-1) for task in logits.split(self.class_counts, -1)], -1)


class AttentionPooling(Pooling):
    """For each head, `S = A tanh(A X W1) W2` and `pooled = softmax(S)ᵀ X`; a linear layer reads all heads.

    Without the graph, A is the identity. The linear layer commutes with the weighted sum, so it is applied first.
    """

    def __init__(self, features: int, class_counts: Sequence[int], card: HeadsCard, graph: bool) -> None:
        super().__init__(class_counts)
        self.graph, self.heads, self.dropout = graph, card.attention_heads, card.dropout
        self.w1 = nn.Linear(features, self.heads * card.attention_width, bias=False)
        self.norm = nn.BatchNorm1d(self.w1.out_features)
        self.w2 = nn.Parameter(torch.empty(self.heads, card.attention_width))
        if not self.w2.is_meta:
            self.w2.data = torch.randn_like(self.w2) / card.attention_width**0.5
        self.classifier = nn.Linear(features, self.heads * self.classes)

    def embed(self, features: Tensor) -> Tensor:
        return torch.cat([self.w1(features), self.classifier(features)], 1)

    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        hidden = functional.dropout(self._hidden(embedded, bags), self.dropout, self.training)
        weights = bags.pad(self._scores(hidden, bags), -torch.inf).softmax(1)
        evidence = bags.pad(embedded[:, self.w1.out_features :], 0).unflatten(2, (self.heads, -1))
        # The divisor makes weight decay bite equally for any number of heads.
        return self.normalise((weights[..., None] * evidence).sum((1, 2)) / self.heads**0.5)

    def attend(self, embedded: Tensor, bags: Bags, passes: int) -> tuple[Tensor, Tensor]:
        """For one bag: the weights (n, heads), and the relative variance (n,) of their mean over passes of dropout."""
        hidden = self._hidden(embedded, bags)
        weights = self._scores(hidden, bags).softmax(0)
        if not passes:
            return weights, torch.zeros(len(weights))
        generator = torch.Generator().manual_seed(0)
        samples = []
        for _ in range(passes):
            # All fields lose the same units, so that a pass is one draw of the network, whatever the fields' order.
            kept = torch.rand(hidden.shape[1], generator=generator) >= self.dropout
            samples.append(self._scores(hidden * (kept / (1 - self.dropout)), bags).softmax(0).mean(1))
        variance, mean = torch.var_mean(torch.stack(samples).double(), 0)
        return weights, (variance / mean.square().clamp_min(1e-300)).float()

    def _hidden(self, embedded: Tensor, bags: Bags) -> Tensor:
        normal = self.norm(self._spread(embedded[:, : self.w1.out_features].contiguous(), bags))
        return 2 * (2 * normal).sigmoid() - 1  # tanh, which torch's own takes five times as long over on an AMD CPU.

    def _scores(self, hidden: Tensor, bags: Bags) -> Tensor:
        return self._spread(hidden @ torch.block_diag(*self.w2).T, bags)

    def _spread(self, values: Tensor, bags: Bags) -> Tensor:
        return bags.propagate(values) if self.graph else values


class MaxMeanPooling(Pooling):
    """A linear layer on the maximum and the mean of the features."""

    def __init__(self, features: int, class_counts: Sequence[int]) -> None:
        super().__init__(class_counts)
        self.classifier = nn.Linear(2 * features, self.classes)

    def embed(self, features: Tensor) -> Tensor:
        return features

    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        mean = bags.pad(embedded, 0).sum(1) / bags.pad(embedded.new_ones(len(embedded), 1), 0).sum(1)
        pooled = torch.cat([bags.pad(embedded, -torch.inf).amax(1), mean], 1)
        return self.normalise(self.classifier(pooled))


class InstancePooling(Pooling):
    """Class probabilities for each of the finest fields, and their mean. Subclasses aggregate in other ways."""

    def __init__(self, features: int, class_counts: Sequence[int]) -> None:
        super().__init__(class_counts)
        self.classifier = nn.Linear(features, self.classes)

    def embed(self, features: Tensor) -> Tensor:
        return self.normalise(self.classifier(features)).exp()

    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        return self.mean(embedded, bags)

    def mean(self, probabilities: Tensor, bags: Bags) -> Tensor:
        return self.normalise((bags.pad(probabilities, 0, finest=True).sum(1) + _TINY).log())


class MaxPooling(InstancePooling):
    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        return self.normalise((bags.pad(embedded, 0, finest=True).amax(1) + _TINY).log())


class VotePooling(InstancePooling):
    """A majority vote of instances, each of which was trained on its bag's label."""

    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        votes = [functional.one_hot(task.argmax(1), task.shape[1]) for task in embedded.split(self.class_counts, 1)]
        return self.mean(torch.cat(votes, 1).float(), bags)

    def lessons(self, embedded: Tensor, bags: Bags) -> list[tuple[Tensor, Tensor | None]]:
        finest = bags.levels == len(bags.sides) - 1
        return [((embedded[finest] + _TINY).log(), torch.from_numpy(bags.bag[finest]))]


class QuantilePooling(InstancePooling):
    """For each task, a linear layer on the quantile functions of all its classes.

    A free layer could permute the classes, so that the map named GBM meant something else. So it starts as each
    class's mean, and the plain mean is trained too.
    """

    _GAIN = 5.0
    """Probabilities span 0 to 1, which as logits would never be sure of anything."""

    def __init__(self, features: int, class_counts: Sequence[int], card: HeadsCard) -> None:
        super().__init__(features, class_counts)
        self.count = card.quantiles
        self.readers = nn.ModuleList()
        for classes in class_counts:
            reader = nn.Linear(classes * self.count, classes)
            if not reader.weight.is_meta:
                reader.weight.data = torch.eye(classes).repeat_interleave(self.count, 1) * self._GAIN / self.count
                reader.bias.data.zero_()
            self.readers.append(reader)

    def quantiles(self, probabilities: Tensor, bags: Bags) -> Tensor:
        """(bags, classes, Q): the order statistics at `ceil(N (q - 0.5) / Q)`, counted from 1."""
        padded = bags.pad(probabilities, torch.inf, finest=True).transpose(1, 2).contiguous()
        odd = 2 * torch.arange(self.count) + 1
        places = ((bags.instance_counts()[:, None] * odd - 1) // (2 * self.count)).to(padded.device)
        if padded.requires_grad:
            padded = padded.sort(2).values
        else:
            padded.numpy().sort(2)  # Twenty times as fast on a slide's worth, which region queries need.
        return padded.gather(2, places[:, None].expand(-1, self.classes, -1))

    def pool(self, embedded: Tensor, bags: Bags) -> Tensor:
        tasks = self.quantiles(embedded, bags).split(self.class_counts, 1)
        logits = [reader(task.flatten(1)) for reader, task in zip(self.readers, tasks, strict=True)]
        return self.normalise(torch.cat(logits, 1))

    def lessons(self, embedded: Tensor, bags: Bags) -> list[tuple[Tensor, Tensor | None]]:
        return [(self.pool(embedded, bags), None), (self.mean(embedded, bags), None)]


def make_pooling(name: PoolingName, features: int, class_counts: Sequence[int], card: HeadsCard) -> Pooling:
    if name in ("graph-attention", "attention"):
        return AttentionPooling(features, class_counts, card, graph=name == "graph-attention")
    if name == "quantile":
        return QuantilePooling(features, class_counts, card)
    kinds: dict[str, type[MaxMeanPooling | InstancePooling]] = {
        "max-mean": MaxMeanPooling,
        "mean": InstancePooling,
        "max": MaxPooling,
        "vote": VotePooling,
    }
    return kinds[name](features, class_counts)
