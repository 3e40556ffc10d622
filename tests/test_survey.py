import csv
import datetime as dt
import json
import os
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

import plant_disease
from plant_disease import PhotoError, UserError
from plant_disease.survey.cells import angle
from plant_disease.survey.charts import bar, span
from plant_disease.survey.share import Share
from plant_disease.survey.shot import Position, Shot
from plant_disease.survey.walk import find_shots
from tests.helpers import COLOURS, TINY, command, texture

HOSTILE = "=<img src=x onerror=alert(1)>"
DAY = dt.date(2025, 6, 30)


def photo(path, seed=0, label="Bean___healthy", date=None, gps=None):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Secret camera"
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.DateTimeOriginal: date} if date else {})
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(dict(enumerate(gps or (), 1)))
    path.parent.mkdir(parents=True, exist_ok=True)
    texture(seed, COLOURS[label]).save(path, exif=exif.tobytes(), quality=95, comment="Secret comment")
    return path


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def model():
    return plant_disease.load(TINY)


@pytest.fixture
def walk(tmp_path):
    """North has 4 healthy leaves on one day and 8 with rust on another; the other plot has 6 healthy ones."""
    for i in range(12):
        label, day = ("Bean___healthy", "01") if i < 4 else ("Bean___rust", "30")
        gps = "S", (1, 30, i), "W", (36, 45, 0)
        photo(tmp_path / f"walk/north/{i}.jpg", i, label, f"2025:06:{day} 10:00:00", gps)
    for i in range(6):
        photo(tmp_path / "walk" / HOSTILE / f"row/{HOSTILE}{i}.jpg", 20 + i)
    return tmp_path / "walk"


def test_the_command(walk, model, tmp_path):
    with Image.open(walk / "north/5.jpg") as image:
        image.transpose(Image.Transpose.ROTATE_90).resize((80, 80)).save(walk / "north/0 copy.png")
    (walk / "north/broken.jpg").write_text("no photo")
    options = "--out", "out", "--model", TINY, "--crop", "bean"
    done = command("survey", "walk", *options, "--json", cwd=tmp_path, without=("tensorflow", "pandas", "matplotlib"))
    found = json.loads(done.stdout)
    assert done.returncode == 1 and "broken.jpg is not an image" in done.stderr
    assert (found["photos"], found["copies"], len(found["unreadable"])) == (18, 1, 1)
    other, north = found["plots"]
    assert (other["plot"], other["sick"]["share"], north["plot"], north["photos"]) == (HOSTILE, 0, "north", 12)
    assert north["sick"]["low"] < 8 / 12 < north["sick"]["high"]
    assert [(c["label"], c["diagnosed"]) for c in north["conditions"]] == [("Bean___rust", 8), ("Bean___healthy", 4)]
    assert [(day["date"], day["sick"]["share"]) for day in north["dates"]] == [("2025-06-01", 0), ("2025-06-30", 1)]

    files = {os.path.basename(row["path"]): row for row in rows_of(tmp_path / "out/photos.csv")}
    assert len(files) == 20 and files["broken.jpg"]["verdict"] == "error"
    assert files["0 copy.png"]["copy_of"].endswith("5.jpg")  # The one that has kept its position is counted.
    assert float(files["7.jpg"]["confidence"]) == round(model.diagnose(walk / "north/7.jpg", "bean").confidence, 4)
    first = rows_of(tmp_path / "out/plots.csv")[0]
    assert (first["plot"], first["label"], float(first["high"])) == (
        f"'{HOSTILE}",
        "Any_disease",
        other["sick"]["high"],
    )
    points = json.loads((tmp_path / "out/photos.geojson").read_text())["features"]
    assert len(points) == 12 and [-36.75, -1.5] in [point["geometry"]["coordinates"] for point in points]
    done = command("survey", "out/../walk", *options, "--out", "walk 1; ls", cwd=tmp_path)
    assert "Bean: rust, 8 diagnosed" in done.stdout and done.stderr.endswith("plant-disease review 'walk 1; ls'\n")


def test_the_report(walk, model, tmp_path):
    (walk / f"{HOSTILE}.jpg").write_text("no photo")
    model.survey(walk, crop="bean").save(tmp_path / "out")
    text = (tmp_path / "out/report.html").read_text("utf-8")
    page = BeautifulSoup(text, "html.parser")
    assert [cell.text for cell in page.table.tbody("th")] == ["north", HOSTILE]
    assert not page.select("[onerror], script") and not re.search("https?:", text)
    for words in ("holds the photos' positions", "without regard to how it looked", f"{HOSTILE}.jpg is not an image"):
        assert words in page.text
    assert len(page.select("#plot-0 circle")) == 2 and not page.select("#plot-1 circle")  # The days.
    assert page.select_one(".mark.sick")["d"].count("M") == 8 + 1  # With the legend's.
    pictures = [b64decode(image["src"].partition(",")[2]) for image in page("img")]
    assert len(pictures) == 6 and not any(b"Secret" in one or b"Exif" in one for one in pictures)


def test_the_report_s_size_is_bounded(walk, model, tmp_path):
    found = model.survey(walk)
    shots = (Shot(str(i), f"plot {i % 250}", DAY + dt.timedelta(i), Position(i / 1e4, 1)) for i in range(1000))
    many = [replace(found.leaves[i % 18], shot=shot, copies=i) for i, shot in enumerate(shots)]
    saved = replace(found, leaves=many).save(tmp_path)
    assert {day.name for day in saved.courses["plot 0"]} == {"2025", "2026", "2027"}
    assert "plots.csv has all 250" in (text := (tmp_path / "report.html").read_text("utf-8")) and len(text) < 2e6


def test_a_photo_in_two_plots_counts_once_in_each_and_is_named(walk, model, tmp_path):
    shutil.copy(walk / "north/5.jpg", walk / HOSTILE)
    found = model.survey(walk).save(tmp_path / "out").to_dict()
    assert (found["photos"], [plot["photos"] for plot in found["plots"]]) == (18, [7, 12])
    assert [row["also_in"] for row in rows_of(tmp_path / "out/photos.csv") if row["also_in"]] == [f"'{HOSTILE}"]


def test_labels_are_counted_and_never_written(walk, model, tmp_path):
    labels = b"path;label\r\nwalk/north/5.jpg;bean___Healthy\r\nwalk/north/6.jpg;Not_a_leaf\r\nlost.jpg;Bean___rust\r\n"
    (tmp_path / "labels.csv").write_bytes(labels)
    north = model.survey(walk, crop="bean").save(tmp_path).to_dict()["plots"][1]
    assert (north["reviewed"], north["not_a_leaf"], [c["diagnosed"] for c in north["conditions"]]) == (2, 1, [6, 5])
    assert (tmp_path / "labels.csv").read_bytes() == labels


def test_only_untouched_results_are_replaced(walk, model, tmp_path):
    model.survey(walk).save(out := tmp_path / "out")
    unplaced = model.survey(walk / HOSTILE)
    unplaced.save(out)
    assert not (out / "photos.geojson").exists()
    (out / "plots.csv").write_text("my notes")
    with pytest.raises(UserError, match="may hold your own work"):
        unplaced.save(out)
    assert (out / "plots.csv").read_text() == "my notes"


def test_a_copied_survey_can_be_run_again(walk, model, tmp_path):
    (found := model.survey(walk)).save(tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)  # With new times.
    (copy / "labels.csv").write_text("path,label\n../walk/north/5.jpg,Bean___healthy")
    found.save(copy)
    assert [row["reviewed"] for row in rows_of(copy / "photos.csv")].count("yes") == 1


def test_labels_written_by_hand_mean_the_classes_that_they_name(walk, model, tmp_path):
    names = "Rust", "Bean: rust", "Bean___leaf_wilt", "bean: Leaf wilt"
    (tmp_path / "labels.csv").write_text("path,label" + "".join(f"\nwalk/north/{i}.jpg,{names[i]}" for i in range(4)))
    decided = [leaf.decided for leaf in model.survey(walk / "north", crop="bean").reviewed(tmp_path).leaves]
    assert decided[:4] == ["Bean___rust"] * 2 + ["Bean___leaf_wilt"] * 2


def test_a_survey_shows_its_answer_in_a_notebook(walk, model):
    found = model.survey(walk / "north", crop="bean")
    assert repr(found).startswith("north (12 photos: 12 diagnosed)") and "array" not in repr([found, found.plots])


def test_a_share_that_cannot_be_told_gets_no_bar():
    drawn = [[part.get("class") for part in bar(Share(0.8, low, 1), "sick")] for low in (0.5, 0.1)]
    assert drawn == [["track", "bar sick", "whisker"], ["track", "whisker"]]


def test_nothing_to_survey(model, tmp_path):
    for name, error, cause in (
        ("", UserError, "no photos in"),
        ("x", UserError, "not exist"),
        ("x.jpg", PhotoError, "none"),
    ):
        with pytest.raises(error, match=cause):
            model.survey(tmp_path / name)


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "avif"])
def test_dates_and_positions_come_from_exif(tmp_path, kind):
    def shot(date, gps):
        return Shot(str(photo(tmp_path / f"a.{kind}", date=date, gps=gps)), "").with_exif()

    found = shot("2025:06:30 23:59:00", ("N", (47, 30, 0), "W", (9, 0, 36)))
    assert (found.date, found.position) == (DAY, (47.5, -9.01))
    for gps in (None, ("N", (0, 0, 0), "E", (0, 0, 0)), ("N", (IFDRational(0, 0),) * 3, "E", (1, 0, 0)), ("N",)):
        assert shot("0000:00:00 00:00:00", gps) == Shot(found.path, "")


def test_plots_are_subfolders_and_namesakes_stay_apart(tmp_path):
    paths = [photo(tmp_path / name) for name in ("a/1.jpg", "a/north/row/1.jpg", "a/south/1.jpg", "b/north/1.jpg")]
    assert [shot.plot for shot in find_shots([tmp_path / "a", tmp_path / "b"])] == ["a", "a/north", "south", "b/north"]
    assert [shot.plot for shot in find_shots(paths[1:3])] == ["north", "south"]


def test_a_folder_s_unread_list_is_pointed_out(tmp_path, caplog):
    photo(tmp_path / "a.jpg")
    (tmp_path / "photos.csv").write_text("path,plot\na.jpg,north")
    assert find_shots([tmp_path])[0].plot == tmp_path.name and "photos.csv was not read" in caplog.text


HEADER = "path,plot,date,latitude,longitude\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.jpg,=1,2025-06-30T23:30:00-05:00,-1.5,36.75\nb.jpg,,,0,0",
        "Walk 3\n\nLon (°);Lat (°);Date;Plot;File\n3,675E+01;\u22121,5;30.06.2025 23:30;'=1;a.jpg\n;;;;\n7;NA;NA;;b",
        HEADER + 'a.jpg,=1,6/30/25 11:30 PM,1°30\'S,"36° 45\' 0"" E"\nb.jpg',
    ],
)
def test_a_list_overrides_exif_where_it_has_a_value(tmp_path, text):
    for name in "ab":
        photo(tmp_path / f"{name}.jpg", date="2020:01:02 00:00:00", gps=("N", (5, 0, 0), "E", (6, 0, 0)))
    (tmp_path / "list.csv").write_text(text, "utf-8-sig")
    assert [shot.with_exif() for shot in find_shots([tmp_path / "list.csv"])] == [
        Shot(str(tmp_path / "a.jpg"), "=1", DAY, (-1.5, 36.75)),
        Shot(str(tmp_path / "b.jpg"), "no plot", dt.date(2020, 1, 2), (5, 6)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "a.jpg,n,01/02/2025,,", "line 2: '01/02/2025' may have the day or the month first"),
        (HEADER + "a.jpg,n,,,\na.jpg,n,45838,,", "line 3: '45838' is not a date"),
        (HEADER + "a.jpg,n,,91,5", "line 2: 91, 5 is not a latitude"),
        (HEADER + "a.jpg,n,,5,far", "line 2: 'far' is not a longitude"),
        (HEADER + "a.jpg,n,,-5 S,1", "line 2: '-5 S' is not a latitude"),
        (HEADER + ",n,,,", "line 2: the path is empty"),
        ("path,lat\na.jpg,5", "both of the columns"),
        ("path,plot,Plot\na.jpg,n,s", "two columns for the plot"),
        ("a.jpg,north", "no header row"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(UserError, match=re.escape(cause)):
        find_shots([tmp_path / "list.csv"])


@given(st.floats(-180, 180))
def test_any_printed_angle_is_read_back(value):
    assert angle(repr(value), "ew") == angle(f"{abs(value)} {'EW'[value < 0]}", "ew") == value


def test_a_map_crosses_the_180th_meridian(walk, model):
    leaf = model.survey(walk / "north/0.jpg").leaves[0]
    both = [replace(leaf, shot=Shot("", "", None, Position(60, east))) for east in (179.999, -179.999)]
    assert span(both) == pytest.approx(111, abs=1)
