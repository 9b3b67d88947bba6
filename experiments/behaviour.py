"""How the bundled model behaves. Cohort images are always given to the fold's model that has not seen their site."""

import copy
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.stats import spearmanr, wilcoxon
from shapely import Point
from skimage.color import rgb2hed
from skimage.feature import peak_local_max
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from experiments.study import Study, markdown
from napari_glioma.analysis import analyze, examine
from napari_glioma.analysis.evidence import Evidence
from napari_glioma.analysis.tiling import tile
from napari_glioma.core.progress import silent
from napari_glioma.model import Model
from napari_glioma.model.encoder import Encoder
from napari_glioma.model.runner import Runner
from napari_glioma.result import Fields, Prediction
from napari_glioma.slide import Slide, open_slide
from napari_glioma.training.augment import restain

SAMPLE = 100
REMOVED = 16


def _on_glass(pixels: NDArray, speck: bool = False) -> NDArray:
    """The grid starts at the tissue's corner, so it takes a speck of tissue further out to shift it."""
    slide = np.pad(pixels, ((301, 150), (211, 240), (0, 0)), constant_values=240)
    if speck:
        slide[:12, :12] = pixels[120:132, 120:132]
    return slide


def _repeated(pixels: NDArray) -> NDArray:
    return np.pad(pixels, ((0, 2 * len(pixels)), (0, 2 * len(pixels)), (0, 0)), mode="symmetric")


CHANGES: dict[str, tuple[Callable[[NDArray], NDArray], str]] = {
    "Flipped": (np.fliplr, "png"),
    "Turned a quarter": (np.rot90, "png"),
    "On glass, saved as JPEG": (_on_glass, "jpg"),
    "On glass, and shifted against the grid": (lambda pixels: _on_glass(pixels, speck=True), "png"),
    "Repeated 3 × 3 with its mirror images": (_repeated, "png"),
    "Haematoxylin +10%, eosin –10%": (lambda pixels: restain(pixels, np.array([1.1, 0.9, 1])), "png"),
}


def steadiness(study: Study) -> str:
    pairs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for model, index in _unseen(study, SAMPLE):
            image = study.images[index]
            pixels, plain = np.asarray(Image.open(image.path)), _predict(image.path, image.mpp, model)
            for name, (change, extension) in CHANGES.items():
                Image.fromarray(change(pixels)).save(path := Path(folder) / f"changed.{extension}", quality=85)
                pairs[name].append((plain, _predict(path, image.mpp, model)))
        for source in sorted(study.slides.glob("*.svs")):
            with open_slide(source) as slide:
                if (factor := round(2 / slide.mpp)) > 1:
                    size = slide.width // factor, slide.height // factor
                    full = slide.read((0, 0, size[0] * factor, size[1] * factor), (size[0] * 4, size[1] * 4))
                    Image.fromarray(full).resize(size, Image.Resampling.LANCZOS).save(
                        path := Path(folder) / "5x.jpg", quality=85
                    )
                    coarse = _predict(path, slide.mpp * factor, study.model)
                    pairs[f"{source.stem}, as a 5x JPEG"].append((_predict(source, None, study.model), coarse))
    return _movements(pairs)


def precision(study: Study) -> str:
    """Against fp32. A cohort region in half precision stands for a small one that is drawn on a large slide."""
    exact, fast = study.model.runner(precision="fp32"), study.model.runner()
    runners = {
        fast.precision: fast,
        "fp16's rounding": Runner(_rounded(study.model.encoder), exact.device, exact.dtype),
    }
    regions = [(study.images[i].path, study.images[i].mpp, model) for model, i in _unseen(study, len(study.images))]
    slides = [(path, None, study.model) for path in sorted(study.slides.glob("*.svs"))]
    pairs: dict[str, list] = {}
    for kind, cases in {"Cohort regions": regions, "Real slides": slides}.items():
        for path, mpp, model in cases:
            with open_slide(path, mpp) as slide:
                tiling = tile(slide, study.layout, silent)
                reference, *others = (
                    Evidence(model, np.concatenate([tiling.encode(slide, cell[None], each) for cell in tiling.cells]))
                    for each in (exact, *runners.values())
                )
            for name, other in zip(runners, others, strict=True):
                pairs.setdefault(f"{kind} in {name}", []).append((reference.predict(), other.predict()))
    return _movements(pairs)


class _ToHalf(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.half().float()


def _rounded(encoder: Encoder) -> Encoder:
    """As a GPU computes in fp16: each convolution's weights, input and output are rounded, and its sums are not."""
    rounded = copy.deepcopy(encoder)
    rounded.network = network = fuse(rounded.network).half().float()
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Conv2d):
            network.set_submodule(name, nn.Sequential(_ToHalf(), module, _ToHalf()))
    return rounded


def attention(study: Study) -> str:
    """Whether attention matters, and whether the heads differ."""
    views, rng = study.views(study.model.encoder), np.random.default_rng(0)
    moved, alike, spread = [], [], []
    for model, index in _unseen(study, len(study.images)):
        evidence = Evidence(model, views[index][0].read())
        weights = evidence.attention(with_variance=False)[0][evidence.finest]
        if len(weights) < 2 * REMOVED:
            continue
        weights /= weights.sum(0)
        whole = _attention_probabilities(evidence, [])
        removals = (np.argsort(-weights.mean(1))[:REMOVED], rng.permutation(len(weights))[:REMOVED])
        moved.append([np.abs(_attention_probabilities(evidence, each) - whole).max() for each in removals])
        alike.append(np.abs(spearmanr(weights).statistic[np.triu_indices(weights.shape[1], 1)]).mean())
        spread.append(np.sort(weights, 0)[-len(weights) // 4 :].sum(0).mean())
    top, random = np.transpose(moved)
    rows = [
        [f"Probability moved by removing the {REMOVED} most attended fields", top.mean()],
        [f"The same, for {REMOVED} random fields", random.mean()],
        ["Share of regions where the attended ones move it more", (top > random).mean()],
        ["Wilcoxon's p", f"{wilcoxon(top, random).pvalue:.1e}"],
        ["A head's attention on its top quarter of fields (0.25 if flat)", np.mean(spread)],
        ["Absolute rank correlation between two heads", np.mean(alike)],
    ]
    return markdown([f"Mean over {len(moved)} regions", "Figure"], rows)


def slides(study: Study) -> str:
    """Each real slide's outcome, that of its solid 1 mm circles, and how its finest attention follows nuclei."""
    rows = []
    for path in sorted(study.slides.glob("*.svs")):
        with open_slide(path) as slide:
            examination = examine(slide, study.model)
            maps, prediction = examination.analysis.maps, examination.analysis.prediction
            solid = np.random.default_rng(0).permutation(np.flatnonzero(maps.tissue > 0.95))[:600]
            nuclei = [_nuclei(slide, maps.finest, field) for field in solid]
        circles = (Point(centre).buffer(500 / slide.mpp) for centre in maps.attention[0].fields.centres)
        called = [each.status == "called" for each in map(examination.region, circles) if each.tissue_mm2 > 0.6]
        heads = (None, *range(maps.heads))
        mean, *each = (f"{spearmanr(maps.attention[-1].values(head)[solid], nuclei).statistic:+.2f}" for head in heads)
        outcome, unfamiliar = prediction.tasks["subtype"].call or "no call", f"{prediction.unfamiliar_fraction:.0%}"
        rows.append([path.stem, outcome, unfamiliar, f"{sum(called)} of {len(called)}", mean, " ".join(each)])
    return markdown(["Slide", "Outcome", "Unfamiliar", "Circles called", "Attention against nuclei", "Each head"], rows)


def _unseen(study: Study, count: int) -> Iterator[tuple[Model, int]]:
    models = {fold: study.unseen_model(fold) for fold in np.unique(study.folds).tolist()}
    for index in np.random.default_rng(0).permutation(len(study.images))[:count]:
        yield models[study.folds[index]], index


def _predict(path: Path, mpp: float | None, model: Model) -> Prediction:
    with open_slide(path, mpp) as slide:
        return analyze(slide, model).prediction


def _movements(pairs: dict[str, list]) -> str:
    """The largest change in any class's probability, and how often the subtype or the withholding changes."""
    rows = []
    for name, each in pairs.items():
        values = np.array(
            [[[p for task in one.tasks.values() for p in task.probabilities.values()] for one in pair] for pair in each]
        )
        moved = np.abs(values[:, 0] - values[:, 1]).max(1)
        called = [
            [one.tasks["subtype"] for one in pair] for pair in each if all(one.status == "called" for one in pair)
        ]
        same = f"{np.mean([a.call == b.call for a, b in called]):.0%}" if called else "no calls"
        held = f"{np.mean([b.call in a.differential for a, b in called]):.0%}" if called else "no calls"
        withheld = " → ".join(f"{np.mean([pair[side].status == 'withheld' for pair in each]):.0%}" for side in (0, 1))
        rows.append([name, len(each), np.median(moved), np.percentile(moved, 95), moved.max(), same, held, withheld])
    return markdown(
        [
            "Change",
            "n",
            "Median move",
            "95th percentile",
            "Largest",
            "Same call",
            "Call within the first differential",
            "Withheld",
        ],
        rows,
    )


def _attention_probabilities(evidence: Evidence, removed: NDArray | list) -> NDArray:
    chosen = np.ones(evidence.finest.sum(), bool)
    chosen[removed] = False
    return np.exp(evidence.log_probabilities(chosen)["graph-attention"])


def _nuclei(slide: Slide, fields: Fields, field: int) -> int:
    """Peaks of haematoxylin at least 4 µm apart, at 1 µm/px."""
    side = round(fields.scale.field_um)
    haematoxylin = ndimage.gaussian_filter(rgb2hed(slide.read(tuple(fields.boxes[field]), (side, side)))[..., 0], 1.5)
    peaks = haematoxylin - ndimage.gaussian_filter(haematoxylin, 8)
    return len(peak_local_max(peaks, min_distance=4, threshold_abs=0.012, exclude_border=False))
