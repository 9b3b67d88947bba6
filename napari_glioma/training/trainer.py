"""From a cohort to a model folder, with nested cross-validation on the way."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from napari_glioma.analysis.blocks import PREPROCESSING
from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import write_text
from napari_glioma.model import Model
from napari_glioma.model.card import Card
from napari_glioma.model.encoder import Encoder, pretrained_encoder
from napari_glioma.model.folder import CARD, read_model, save_model
from napari_glioma.model.graph import Layout
from napari_glioma.training.calibrating import Rehearsal, calibrated, rehearse
from napari_glioma.training.cohort import Cohort
from napari_glioma.training.evaluation import fold_folder, require_columns, write_evaluation
from napari_glioma.training.finetuning import fine_tune
from napari_glioma.training.fitting import fit_familiarity, fit_heads
from napari_glioma.training.metrics import summarise
from napari_glioma.training.recipe import Recipe
from napari_glioma.training.scoring import Scored, score
from napari_glioma.training.seen import Seen
from napari_glioma.training.splits import assign_folds
from napari_glioma.training.store import Compute, encode_cohort
from napari_glioma.training.views import View

_UNFINISHED = "unfinished"


def train(cohort: Cohort, out: Path, recipe: Recipe, compute: Compute, by: Sequence[str] = ()) -> Card:
    """Write the model, a model for each fold, and their cross-validation. Run it again to resume.

    A fold's model is calibrated on fits that leave out that fold and one more, so nothing that scores a patient has
    learnt from them or their site. The final model is calibrated on the folds' models.
    """
    if (out / CARD).exists():
        raise GliomaError(f"{out} already holds a model. Choose another folder, or delete that one.")
    require_columns(cohort, by)
    fits = _Fits(cohort, recipe, compute, out)
    folds = sorted(set(fits.folds))
    plan = [*combinations(folds, 2), *combinations(folds, 1), ()]
    rehearsals: dict[tuple[int | None, int], list[Rehearsal]] = {}
    scored: list[Scored] = []
    for done, held_out in enumerate(plan):
        compute.progress("Fitting", done, len(plan))
        model, views = fits.fit(held_out)
        for fold in held_out:
            other = next((each for each in held_out if each != fold), None)
            rehearsals[other, fold] = [rehearse(model, cohort.images[i], views[i]) for i in fits.members(fold)]
        if len(held_out) < 2:
            outer = held_out[0] if held_out else None
            model = calibrated(model, [r for fold in folds if fold != outer for r in rehearsals[outer, fold]], recipe)
            if outer:
                scored += [score(model, cohort.images[i], views[i][0]) for i in fits.members(outer)]
                save_model(model, fold_folder(out, outer), shared=fits.encoder)
    compute.progress("Fitting", len(plan), len(plan))
    figures = write_evaluation(scored, summarise(scored, by), out / "cross-validation")
    card = model.card.model_copy(update={"figures": figures, "training": fits.training, "notes": recipe.notes})
    Seen.of(cohort.images, fits.folds).write(out)
    save_model(Model(card, model.encoder, model.heads, model.familiarity), out)
    shutil.rmtree(out / _UNFINISHED)
    return card


class _Fits:
    """Uncalibrated models, each fitted without some folds, and kept in the output folder until training is done."""

    def __init__(self, cohort: Cohort, recipe: Recipe, compute: Compute, out: Path) -> None:
        self._cohort, self._recipe, self._compute = cohort, recipe, compute
        images = cohort.images
        self.folds = assign_folds(images, recipe.seed)
        self._layout = Layout(recipe.scales(max(max(image.spacing) for image in images)))
        self.encoder = pretrained_encoder(recipe.encoder, recipe.stages, recipe.input)
        self.training = {
            "images": len(images),
            "patients": len({image.patient for image in images}),
            "sites": len({image.site for image in images} - {""}),
            "folds": len(set(self.folds)),
            "recipe": recipe.model_dump(mode="json", exclude={"name", "notes"})
            | {"encoder": Path(recipe.encoder).name},
        }
        self._card = Card(
            name=recipe.name or out.resolve().name,
            tasks=cohort.tasks,
            scales=self._layout.scales,
            encoder=self.encoder.card,
            heads=recipe.heads,
            temperatures={task.name: 1 for task in cohort.tasks},
            withholding=recipe.withholding,
        )
        data = [(image.fingerprint, image.spacing, image.patient, image.possible.tolist()) for image in images]
        work = json.dumps([self._card.model_dump(), self.training, data, self.folds, PREPROCESSING])
        self._folder = out / _UNFINISHED / hashlib.sha256(work.encode()).hexdigest()[:16]
        write_text(
            self._folder / "work.json", json.dumps(self.training)
        )  # An unwritable folder fails now, not hours on.
        self._views = encode_cohort(
            images, 1 if recipe.fine_tuning else recipe.views, self._layout, self.encoder, compute, recipe
        )

    def members(self, fold: int) -> list[int]:
        return [index for index, each in enumerate(self.folds) if each == fold]

    def fit(self, held_out: tuple[int, ...]) -> tuple[Model, list[list[View]]]:
        """The model, and every image's views under its encoder."""
        folder = self._folder / "-".join(["without", *map(str, held_out)])
        if (folder / CARD).exists():
            model = read_model(folder, self.encoder)
            return model, self._views_under(model.encoder)
        recipe, counts = self._recipe, self._card.class_counts
        chosen = [index for index, fold in enumerate(self.folds) if fold not in held_out]
        images, encoder = [self._cohort.images[index] for index in chosen], self.encoder
        if recipe.fine_tuning:
            encoder = fine_tune(encoder, images, self._layout, counts, recipe, self._compute).encoder
        views = self._views_under(encoder)
        own = [views[index] for index in chosen]
        card = self._card.model_copy(update={"encoder": encoder.card})
        model = Model(
            card, encoder, fit_heads(images, own, self._layout, counts, recipe), fit_familiarity(own, recipe.seed)
        )
        save_model(model, folder, shared=self.encoder)
        return model, views

    def _views_under(self, encoder: Encoder) -> list[list[View]]:
        if encoder is self.encoder:
            return self._views
        return encode_cohort(self._cohort.images, self._recipe.views, self._layout, encoder, self._compute)
