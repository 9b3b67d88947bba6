import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from napari_glioma.core.errors import GliomaError
from napari_glioma.training.cohort import read_cohort
from napari_glioma.training.splits import assign_folds
from tests.slides import texture

CLEAN = """slide,patient,site,mpp,subtype,grade,molecular
in/0.png,007,02,0.5,GBM,4,IDH-wildtype
in/1.png,007,02,0.5,,,
in/2.png,008,06,0.5,O,2,IDH-mutant
in/3.png,009,HT,0.5,AO,3,
in/4.png,010,HT,0.5,A,2,IDH-mutant
in/5.png,011,DU,0.5,,2,IDH-mutant
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "in").mkdir()
    for number in range(6):
        Image.fromarray(texture(32, 32, seed=number)).save(folder / "in" / f"{number}.png")

    def read(text, *columns):
        if isinstance(text, openpyxl.Workbook):
            text.save(path := folder / "cohort.xlsx")
        else:
            (path := folder / "cohort.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_cohort(path, columns)

    return read


def meaning(cohort):
    return cohort.tasks, [(i.path, i.patient, i.site, i.mpp, i.possible.tolist()) for i in cohort.images]


def test_labels_are_known_partly_known_or_missing(read):
    cohort = read(CLEAN)
    assert [task.classes for task in cohort.tasks] == [("O", "A", "AO", "GBM"), ("IDH-wildtype", "IDH-mutant")]
    possible = ["".join(str(int(each)) for each in image.possible) for image in cohort.images]
    assert possible == ["000110", "000110", "100001", "001011", "010001", "110001"]
    assert (cohort.images[0].patient, cohort.images[0].site) == ("007", "02")


def test_grade_is_called_through_the_subtype(read):
    assert [task.name for task in read(CLEAN, "Subtype", "grade").tasks] == ["subtype"]
    assert read(CLEAN, "grade").tasks[0].classes == ("2", "3", "4")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("slide,patient", "Slide,PATIENT")
        .replace("GBM", "gbm")
        .replace("IDH-mutant\n", "idh-Mutant\n", 1),
        CLEAN.replace("\n", "\n\n,,,,,,\n"),
        "Glioma cohort, 2026\n\n" + CLEAN,
        CLEAN.replace("/", "\\"),
        CLEAN.replace("GBM", "\uff27BM."),
        CLEAN.replace(",,,", ",NA,n/a,#N/A").replace(",2,", ",II,"),
    ],
)
def test_tables_as_people_save_them(read, text):
    assert meaning(read(text)) == meaning(read(CLEAN))


def test_a_workbook_reads_like_its_csv(read):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for line in CLEAN.splitlines():
        sheet.append([float(cell) if cell in ("0.5", "2", "3", "4") else cell or None for cell in line.split(",")])
    assert meaning(read(book)) == meaning(read(CLEAN))


def test_every_fault_is_reported_at_once(read):
    with pytest.raises(GliomaError) as error:
        read(CLEAN.replace("0.5,,,", "0.5,O,,").replace("3.png", "gone.png").replace("0.5,A,", "500,A,"))
    lines = str(error.value).splitlines()[1:]
    assert [line[:6] for line in lines] == ["Row 3:", "Row 5:", "Row 6:"]
    assert "conflicts with subtype GBM in row 2" in lines[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("GBM,4", "GBM,2", "Row 2: grade 2 .* conflicts"),
        ("1.png,007,02", "1.png,007,06", "Row 3: patient 007 is in site 06"),
        ("1.png,007", "1.png,7", "Row 3: .* leading zeros"),
        ("2.png,008", "2.png,", "Row 4: the patient is empty"),
        ("2.png", "0.png", "Row 4: .* same content"),
        ("06,0.5", "06,0,5", "Row 4 .* more cells"),
        ("06,0.5", "06,", "Row 4: .* mpp"),
        (",DU,0.5,,2,IDH-mutant", "", "Row 7 .* fewer cells"),
        ("grade", "subtype", "more than one column"),
        ("patient", "case", "no header"),
    ],
)
def test_ambiguity_names_the_row_and_cause(read, old, new, cause):
    with pytest.raises(GliomaError, match=cause):
        read(CLEAN.replace(old, new))


def test_other_encodings_are_refused_with_the_remedy(read):
    with pytest.raises(GliomaError, match="CSV UTF-8"):
        read(CLEAN.encode("utf-16"))


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.binary(max_size=6) | st.text(',;"\n\\/0 .\0', max_size=6).map(str.encode),
)
def test_a_mangled_table_is_read_or_refused(read, at, length, insert):
    try:
        assert read(CLEAN.encode()[:at] + insert + CLEAN.encode()[at + length :]).images
    except GliomaError as error:
        assert "cohort.csv" in str(error)


def test_folds_keep_patients_and_sites_whole(read):
    images = read(CLEAN).images
    folds = assign_folds(images, 0)
    assert len(set(folds)) == len(set(zip(folds, (image.site for image in images), strict=True))) == 4
    by_patient = assign_folds(read(CLEAN.replace("site", "hospital")).images, 0)
    assert by_patient[0] == by_patient[1]
    assert len(set(by_patient)) == 5
    with pytest.raises(GliomaError, match="at least 3 sites"):
        assign_folds(images[:3], 0)
    with pytest.raises(GliomaError, match="site HT is in fold 2"):
        read(CLEAN.replace("grade", "fold"))
