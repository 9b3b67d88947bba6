"""Regions for property tests."""

from types import SimpleNamespace

from hypothesis import strategies as st

from napari_glioma.rois import Roi

# A coarse lattice makes touching, doubled and collinear edges common; the fine one gives shapes below the export grid.
_coordinates = st.sampled_from(
    [
        st.integers(-3, 6).map(lambda n: n * 100.0),
        st.integers(-20, 20).map(lambda n: n / 1000),
        st.integers(-(10**7), 10**8).map(lambda n: n / 1000),
    ]
)
awkward_text = st.sampled_from(["", "=1+1", "<b>&amp;", 'a "b"\nc\td', " µ 腫瘍 ", "Suggested", "Rejected: x", "None"])


@st.composite
def rois(draw):
    kind = draw(st.sampled_from(["polygon", "rectangle", "ellipse", "line", "point"]))
    coordinate = draw(_coordinates)
    vertex = st.tuples(coordinate, coordinate)
    if kind in ("rectangle", "ellipse"):
        (x, y), (dx, dy), aspect = draw(vertex), draw(vertex), draw(st.sampled_from([0, 0.5, 1, 2]))
        dy *= draw(st.booleans())
        ex, ey = -dy * aspect, dx * aspect
        vertices = [(x, y), (x + dx, y + dy), (x + dx + ex, y + dy + ey), (x + ex, y + ey)]
    else:
        vertices = draw(st.lists(vertex, min_size=1, max_size=12))
    return Roi(
        kind,
        vertices,
        name=draw(awkward_text),
        class_name=draw(awkward_text),
        note=draw(awkward_text),
        status=draw(st.sampled_from(["suggested", "confirmed", "rejected"])),
        reason=draw(awkward_text),
        by_model=draw(st.booleans()),
    )


def square(left=0, top=0, side=100, **fields):
    corners = [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]
    return Roi("rectangle", corners, **fields)


def a_slide(**facts):
    plain = {"width": 2000, "height": 3000, "spacing": (1, 1), "pixel_id": "a" * 32, "from_stored": (1, 0, 0, 1, 0, 0)}
    return SimpleNamespace(**(plain | {"bounds_origin": (0, 0), "scanned_origin": (0, 0)} | facts))
