import json

import pytest
import torch

from napari_glioma import GliomaError, analyze, load_model, open_slide
from napari_glioma.core.errors import Cancelled
from napari_glioma.model.card import HeadsCard
from napari_glioma.training import fitting, trainer
from napari_glioma.training.cohort import read_cohort
from napari_glioma.training.evaluation import BY_FOLD, evaluate
from napari_glioma.training.recipe import FineTuning, Recipe, read_recipe
from napari_glioma.training.scoring import score
from napari_glioma.training.store import Compute, encode_cohort
from tests.models import quick_recipe, write_cohort
from tests.slides import glass, texture, write_slide


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(fitting, "_LEAST_STEPS", 12)


def test_training_learns_and_reports(trained, tiny_model):
    figures = tiny_model.card.figures["tasks"]
    assert figures["subtype"]["accuracy"]["value"] == 1
    assert (figures["subtype"]["patients"], figures["marker"]["patients"]) == (18, 14)
    plots = {
        f"{task}-{plot}.png"
        for task in ("1-subtype", "2-marker")
        for plot in ("confusion", "roc", "calibration", "heterogeneity")
    }
    assert {path.name for path in (trained / "model" / "cross-validation").iterdir()} == plots | {
        "metrics.json",
        "patients.csv",
    }


def test_no_patient_is_scored_by_what_saw_their_site_and_an_interruption_loses_no_fit(
    trained, tmp_path, monkeypatch, few_steps
):
    fitted_on, calibrated_on, scored, fits = {}, {}, [], []
    fit_heads, rehearse, calibrated, score = trainer.fit_heads, trainer.rehearse, trainer.calibrated, trainer.score

    def mark(heads):
        return heads.feature_mean.sum().item()

    def spy_fit(images, *arguments):
        fits.append(heads := fit_heads(images, *arguments))
        fitted_on[mark(heads)] = {image.site for image in images}
        return heads

    def spy_rehearse(model, image, views):
        rehearsal = rehearse(model, image, views)
        assert image.site not in fitted_on[mark(model.heads)]
        fitted_on[rehearsal] = fitted_on[mark(model.heads)] | {image.site}
        return rehearsal

    def spy_calibrated(model, rehearsals, recipe):
        calibrated_on[mark(model.heads)] = set().union(*(fitted_on[each] for each in rehearsals))
        return calibrated(model, rehearsals, recipe)

    def spy_score(model, image, view):
        assert image.site not in fitted_on[mark(model.heads)] | calibrated_on[mark(model.heads)]
        scored.append(image)
        return score(model, image, view)

    def interrupt(stage, done, total):
        if stage == "Fitting" and done == 2:
            raise Cancelled

    for name, spy in {
        "fit_heads": spy_fit,
        "rehearse": spy_rehearse,
        "calibrated": spy_calibrated,
        "score": spy_score,
    }.items():
        monkeypatch.setattr(trainer, name, spy)
    cohort, recipe = read_cohort(trained / "cohort" / "cohort.csv"), quick_recipe(trained / "encoder")
    with pytest.raises(Cancelled):
        trainer.train(cohort, tmp_path, recipe, Compute("cpu", progress=interrupt))
    with pytest.raises(GliomaError, match=r"no card\.json"):
        load_model(tmp_path)
    trainer.train(cohort, tmp_path, recipe, Compute("cpu"))
    assert (len(fits), len(scored)) == (3 + 3 + 1, 18)
    with pytest.raises(GliomaError, match="already holds"):
        trainer.train(cohort, tmp_path, recipe, Compute("cpu"))


def test_evaluating_the_training_cohort_gives_its_cross_validation(trained, tiny_model, tmp_path):
    summary = evaluate(trained / "cohort" / "cohort.csv", tmp_path, Compute("cpu"), trained / "model")
    assert summary[BY_FOLD] == 18
    assert summary["tasks"]["marker"]["calibration error"]["value"] == pytest.approx(
        tiny_model.card.figures["tasks"]["marker"]["calibration error"]["value"], abs=1e-4
    )


def test_evaluating_new_patients_uses_the_final_model(trained, tmp_path):
    evaluate(
        write_cohort(tmp_path / "new", 6, first=100), tmp_path / "out", Compute("cpu"), trained / "model", ["site"]
    )
    summary = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (summary[BY_FOLD], summary["tasks"]["subtype"]["GBM sensitivity"]["value"]) == (0, 1)
    assert len(summary["by site"]) == 3


def test_fine_tuning_on_stains_ships_its_own_encoder(trained, tiny_model, tmp_path, few_steps):
    recipe = quick_recipe(
        trained / "encoder",
        views=1,
        input="stains",
        fine_tuning=FineTuning(epochs=1, crop_pixels=64),
        heads=HeadsCard(poolings=("max-mean", "vote"), attention_heads=8),
    )
    trainer.train(read_cohort(write_cohort(tmp_path / "cohort", 6)), tmp_path / "model", recipe, Compute("cpu"))
    model = load_model(tmp_path / "model")
    before, after = (next(each.encoder.parameters()) for each in (tiny_model, model))
    assert not torch.equal(before, after)
    with open_slide(tmp_path / "cohort" / "0.png", 2) as slide:
        assert analyze(slide, model).maps.heads == 8
    assert (
        evaluate(tmp_path / "cohort" / "cohort.csv", tmp_path / "out", Compute("cpu"), tmp_path / "model")[BY_FOLD] == 6
    )


def test_whole_slides_are_read_as_finely_as_all_allow(trained, tmp_path, few_steps):
    lines = ["slide,patient,kind"]
    for number in range(3):
        write_slide(tmp_path / f"{number}.svs", texture(2100, 1100, seed=number, mpp=0.25), 0.25, compression="jpeg")
        lines.append(f"{number}.svs,{number + 1},{'<b>$a' if number else 'b$/..'}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    recipe = quick_recipe(trained / "encoder", views=1)
    card = trainer.train(read_cohort(tmp_path / "t.csv", ["kind"]), tmp_path / "model", recipe, Compute("cpu"))
    assert [scale.read_mpp for scale in card.scales] == [2, 1, 0.25]
    assert [[scale.read_mpp for scale in Recipe().scales(mpp)] for mpp in (0.504, 1, 2.02)] == [
        [2, 1, 0.5],
        [8, 4, 2],
        [8, 4, 2],
    ]
    write_slide(tmp_path / "0.svs", glass(600, 600), 0.25)
    with pytest.raises(GliomaError, match=r"No H&E-stained tissue .*0\.svs"):
        trainer.train(read_cohort(tmp_path / "t.csv", ["kind"]), tmp_path / "other", recipe, Compute("cpu"))


def test_options_override_the_recipe_file(tmp_path):
    (path := tmp_path / "recipe.toml").write_text("epochs = 3\nviews = 2\n[heads]\nquantiles = 5\n")
    recipe = read_recipe(path, {"epochs": 7, "views": None, "heads.attention_heads": 8, "fine_tuning.epochs": None})
    assert (recipe.epochs, recipe.views, recipe.heads.quantiles, recipe.heads.attention_heads) == (7, 2, 5, 8)
    assert recipe.fine_tuning is None
    with pytest.raises(GliomaError, match=r"heads\.poolings"):
        read_recipe(None, {"heads.poolings": ["median"]})


def test_a_small_image_is_scored_exactly_as_it_is_analysed(trained, tiny_model):
    image = read_cohort(trained / "cohort" / "cohort.csv").images[0]
    [[view]] = encode_cohort([image], 1, tiny_model.layout, tiny_model.encoder, Compute("cpu"))
    with open_slide(image.path, image.mpp) as slide:
        assert score(tiny_model, image, view).prediction == analyze(slide, tiny_model, device="cpu").prediction
