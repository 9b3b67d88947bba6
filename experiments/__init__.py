"""The measurements behind docs/model-card.md and docs/experiments.md."""
