"""card.json: everything about a model but its weights."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from napari_glioma.core.record import Record
from napari_glioma.core.scale import Scale
from napari_glioma.core.task import Task

FORMAT_VERSION = 1

PoolingName = Literal["graph-attention", "attention", "max-mean", "quantile", "mean", "max", "vote"]
EncoderInput = Literal["rgb", "stains"]
Positive = Annotated[float, Field(gt=0)]


class EncoderArguments(Record):
    """The timm arguments that foundation models vary. Others could name files, so a card cannot pass them."""

    img_size: int | None = Field(default=None, ge=16, le=1024)
    patch_size: int | None = Field(default=None, ge=4, le=64)
    embed_dim: int | None = Field(default=None, ge=8, le=2048)
    depth: int | None = Field(default=None, ge=1, le=48)
    num_heads: int | None = Field(default=None, ge=1, le=64)
    mlp_ratio: float | None = Field(default=None, gt=0, le=8)
    init_values: float | None = None
    reg_tokens: int | None = Field(default=None, ge=0, le=64)
    no_embed_class: bool | None = None
    dynamic_img_size: bool | None = None


class HubWeights(Record):
    repository: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")


class EncoderCard(Record):
    architecture: str = Field(pattern=r"^\w[\w.]*$")
    """A name in timm's registry. The pattern keeps out timm's prefixes for folders and downloads."""
    arguments: EncoderArguments = EncoderArguments()
    stages: tuple[int, ...] = Field(min_length=1, max_length=8)
    """The feature maps that are concatenated, as timm numbers them."""
    hub: HubWeights | None
    """Where the weights come from; None if they are in the model folder."""
    sha256: str
    mean: tuple[float, float, float]
    std: tuple[Positive, Positive, Positive]
    input: EncoderInput = "rgb"


class HeadsCard(Record):
    poolings: tuple[PoolingName, ...] = Field(default=("graph-attention", "quantile"), min_length=1)
    """The methods whose log-probabilities are averaged for the call."""
    attention_heads: int = Field(default=4, ge=1, le=16)
    attention_width: int = Field(default=16, ge=1, le=256)
    quantiles: int = Field(default=15, ge=1, le=256)
    dropout: float = Field(default=0.25, gt=0, lt=1)


class Withholding(Record):
    most_unfamiliar: float = Field(default=0.4, ge=0, le=1)
    most_unreadable: float = Field(default=0.2, ge=0, le=1)
    least_tissue_mm2: float = Field(default=0.1, gt=0)


class Card(Record):
    format_version: Literal[1] = 1
    name: str
    tasks: tuple[Task, ...] = Field(min_length=1, max_length=32)
    scales: tuple[Scale, ...] = Field(min_length=1, max_length=4)
    """Coarsest first."""
    encoder: EncoderCard
    heads: HeadsCard = HeadsCard()
    temperatures: dict[str, Positive]
    withholding: Withholding = Withholding()
    call_rule: str = (
        "The likeliest class, after averaging the poolings' log-probabilities and dividing by the temperature."
    )
    training: dict[str, JsonValue] = Field(default_factory=dict)
    figures: dict[str, JsonValue] = Field(default_factory=dict)
    notes: dict[str, str] = Field(default_factory=dict)
    """Credit, intended use and limits, in words."""

    @property
    def class_counts(self) -> list[int]:
        return [len(task.classes) for task in self.tasks]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if sorted(self.temperatures) != sorted(task.name for task in self.tasks):
            raise ValueError("each task needs one temperature")
        if any(set(values) != set(task.classes) for task in self.tasks for values in task.implies.values()):
            raise ValueError("what a task implies must be given for each of its classes")
        block, finest = self.scales[0].field_um, self.scales[-1]
        nested = all(
            coarse.field_um > fine.field_um and coarse.field_um % fine.field_um == coarse.read_mpp % fine.read_mpp == 0
            for coarse, fine in pairwise(self.scales)
        )
        whole = all(scale.field_um / scale.read_mpp in (32, 64, 128, 256) for scale in self.scales)
        if not (nested and whole and finest.field_um % 8 == 0 and block / finest.field_um in (1, 2, 4, 8, 16)):
            raise ValueError("scales must nest, with fields of 32, 64, 128 or 256 pixels")
        return self
