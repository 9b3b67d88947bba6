"""Several readers, in one data folder or in two."""

import pytest

from napari_glioma import GliomaError
from napari_glioma.review import Review, hand_over, read_review, receive, stored_reviews, write_review
from tests.rois.shapes import square


@pytest.fixture
def sit_at(tmp_path, monkeypatch):
    def sit_at(computer, reader):
        monkeypatch.setenv("NAPARI_GLIOMA_DATA", str(tmp_path / computer))
        monkeypatch.setenv("NAPARI_GLIOMA_READER", reader)
        return Review("slide")

    return sit_at


def grades():
    return {each.findings.author: each.findings.opinion.grade for each in stored_reviews()}


def test_two_people_in_one_folder_keep_their_opinions_apart(sit_at):
    one, two = sit_at("shared", "A"), sit_at("shared", "../B")
    one.set_opinion(grade=2)
    one.add(square())
    two.set_opinion(grade=4)
    assert (two.rois, grades()) == ((), {"A": 2, "../B": 4})
    assert [other.findings for other in two.others()] == [one.findings]
    two.attach(two.others()[0])
    assert (two.rois, two.opinion.grade, two.findings.author) == (one.rois, 4, "../B")


def test_everything_travels_and_importing_twice_changes_nothing(sit_at, tmp_path):
    sent = sit_at("here", "A")
    sent.add(square(class_name="Stroma"))
    sent.tally(sent.add_frame((0, 0), (1, 1)).id, (5, 5))
    sent.set_opinion(grade=3)
    sent.commit_first_opinion()
    sent.sign_off()
    write_review(tmp_path / "review.json", hand_over("slide"))
    assert not receive(read_review(tmp_path / "review.json"))
    sent.save()

    (own := sit_at("there", "B")).set_opinion(grade=2)
    assert receive(read_review(tmp_path / "review.json"))
    assert not receive(read_review(tmp_path / "review.json"))
    assert [other.findings for other in own.others()] == [sent.findings]
    assert Review("slide").findings == own.findings


def test_a_later_version_replaces_an_earlier_one_and_never_the_reverse(sit_at):
    review, versions = sit_at("here", "A"), []
    for grade in (2, 3, 2):
        review.set_opinion(grade=grade)
        versions.append(hand_over("slide"))
    sit_at("there", "B")
    assert [receive(versions[n]) for n in (1, 0, 2, 1)] == [True, False, True, False]
    assert grades() == {"A": 2}


def test_a_reader_goes_on_at_another_computer_and_back(sit_at):
    sit_at("work", "A").add(first := square())
    there = hand_over("slide")
    sit_at("home", "A")
    receive(there)
    Review("slide").change(put=[second := square()], remove=[first.id])
    back = hand_over("slide")
    sit_at("work", "A")
    assert receive(back)
    assert (Review("slide").rois, Review("slide").others()) == ((second,), [])


def test_two_people_under_one_name_stay_apart(sit_at):
    sit_at("here", "admin").set_opinion(grade=2)
    sent = hand_over("slide")
    sit_at("there", "admin").set_opinion(grade=4)
    assert [receive(sent), receive(sent)] == [True, False]
    assert grades() == {"admin": 4, "admin (2)": 2}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-5], "damaged"),
        (lambda text: text.replace('"format_version":2', '"format_version":3'), "newer"),
        (lambda text: text.replace('"slide_fingerprint":"slide"', '"slide_fingerprint":"../x"'), "not a whole review"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, spoil, cause):
    Review("slide").add(square())
    (tmp_path / "review.json").write_text(spoil(hand_over("slide").model_dump_json()))
    with pytest.raises(GliomaError, match=cause):
        read_review(tmp_path / "review.json")
