"""When the model gives no call, and what it says instead."""

from typing import Literal

from napari_glioma.model.card import Withholding

Subject = Literal["slide", "region"]

_ADVICE: dict[Subject, str] = {
    "slide": "If there is glioma here, draw a region of solid tumour and ask about that.",
    "region": "Try a larger region of solid tumour.",
}


def reason_to_withhold(
    limits: Withholding, subject: Subject, tissue_mm2: float, unfamiliar: float, unreadable: float
) -> str | None:
    if unreadable > limits.most_unreadable:
        return (
            f"{unreadable:.0%} of this {subject}'s tissue could not be read from the file. "
            "Copy or scan the slide again, or draw a region of readable tumour and ask about that."
        )
    if not tissue_mm2:
        return f"No H&E-stained tissue was found in this {subject}."
    if unfamiliar > limits.most_unfamiliar:
        return (
            f"{unfamiliar:.0%} of this {subject}'s tissue is unlike the tumours that the model learnt from, "
            f"so a call could be confidently wrong. {_ADVICE[subject]}"
        )
    if (familiar_mm2 := tissue_mm2 * (1 - unfamiliar)) < limits.least_tissue_mm2:
        return (
            f"This {subject} has {familiar_mm2:.3f} mm² of tissue that the model can judge, and a call needs "
            f"{limits.least_tissue_mm2:g} mm². Ask about more tissue."
        )
    return None
