import csv
import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.cli.answers import CSV_COLUMNS
from plant_disease.datasets.scan import scan
from plant_disease.datasets.split import split

CLEAN = [["a.jpg", "tavelé"], ["b.1.jpg", "sain"]]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def listed(folder, text, *columns, encoding="utf-8", name="list.csv"):
    (folder / name).write_bytes(text.encode(encoding))
    photos = scan([folder / name])
    paths = [path.removeprefix(f"{folder}/") for path in photos.path]
    return np.transpose([paths, *(getattr(photos, name) for name in ("label", *columns))]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        'path,label,split\nx/a.jpg,"Pepper, bell",train\nb.jpg,NA,val\n',
        "\ufeffsep=;\r\nMy photos;;\r\n Label ;PATH;Split;\r\n"
        "Pepper, bell; x\\a.jpg ;Training;\r\n;;;\r\nNA;b.jpg;Validation;\r\n",
        "n\tpath\tlabel\tsplit\r1\tx/a.jpg\tPepper, bell\ttrain\r2\tb.jpg\tNA\tvalid\r3\tc.jpg\tNA\tleaked",
        "path|label|Set\nx/a.jpg|Pepper, bell|train\nb.jpg|NA|val\nc.jpg|NA|elsewhere",
        "filepaths;labels;data set\nx/a.jpg;Pepper, bell;train\nb.jpg;NA;valid\nc.jpg;NA;unknown-crop",
    ],
)
def test_lists_as_spreadsheets_save_them(tmp_path, text):
    assert listed(tmp_path, text, "split") == [["x/a.jpg", "Pepper, bell", "train"], ["b.jpg", "NA", "val"]]


@pytest.mark.parametrize(
    "text",
    [
        "filename,class\na.jpg,tavelé\nb.1.jpg,sain",
        "image_id,label\na,tavelé\nb.1,sain",
        "id,Image Name,Disease,confidence\n1,A.JPG,tavelé,high\n2,b.1.jpg,sain,low",
        "image,tavelé,sain,width\na.jpg,1,0,640\nb.1.jpg,0.0,1.000e+00,480",
        "photo;sain;tavelé\na;;x\nb.1;TRUE;FALSE",
        "path,label\na.jpg,tavele\u0301\nb.1.jpg,sain",
        "a.jpg,tavelé\nb.1.jpg,sain",
        "Photo,Class,read_each 2026\npath,label\na.jpg,tavelé\nb.1.jpg,sain",
        "path,label,set,dataset,verdict\na.jpg,tavelé,,test,confirmed\nb.1.jpg,sain,extra,farm,confirmed",
        "path,label,group_id,leaf_id,confidence,advice\na.jpg,tavelé,1,1,high,spray\nb.1.jpg,sain,1,2,low,",
        'path,label,note\na.jpg,"tavelé" ,"wet, windy\nand cold, too"\nb.1.jpg,sain,5" wide',
        "```csv\npath,label\na.jpg,tavelé\n# second visit\npath,label\nb.1.jpg,sain\n```",
    ],
)
def test_other_shapes_of_one_list(tmp_path, text):
    touch(tmp_path, "a.jpg", "b.1.jpg", "a.txt")
    assert listed(tmp_path, text) == CLEAN


@given(
    label=st.text("aé€ ,;\"'", min_size=1).map(lambda text: f"z{text}z"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_saved_list_reads_back(tmp_path_factory, label, encoding, delimiter, quoting, ending):
    rows, text = [*CLEAN, ["c.jpg", label]], io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows([["path", "label"], *rows])
    assert listed(tmp_path_factory.mktemp("list"), text.getvalue(), encoding=encoding) == rows


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 2)), min_size=1, max_size=3), st.sampled_from([".jpg", ""]))
def test_stray_quotes_never_lose_a_row(tmp_path_factory, places, ending):
    touch(folder := tmp_path_factory.mktemp("list"), *(f"{i}.jpg" for i in range(6)))
    rows = [[f"{i}{ending}", "rust", "note"] for i in range(6)]
    for row, column in places:
        rows[row][column] = '"' + rows[row][column]
    try:
        assert len(listed(folder, "path,label,note\n" + "\n".join(map(",".join, rows)))) == 6
    except UserError as error:
        assert any(f"line {row + 2}:" in str(error) for row, _ in places)


def test_a_competition_keeps_its_photos_in_a_subfolder(tmp_path):
    touch(tmp_path, "train_images/a.jpg", "train_images/b.jpg", "test_images/a.jpg")
    found = listed(tmp_path, "image_id,label\na,0\nb.jpg,1", name="train.csv")
    assert found == [["train_images/a.jpg", "0"], ["train_images/b.jpg", "1"]]


def test_a_lost_photo_is_not_replaced_by_its_namesake(tmp_path):
    touch(tmp_path, "a.jpg", "old/b.1.jpg")
    assert listed(tmp_path, "path,label\na.jpg,tavelé\nb.1.jpg,sain") == CLEAN


def test_a_class_column_may_be_called_disease(tmp_path):
    found = listed(tmp_path, "image,healthy,rust,disease\na.jpg,1,0,0\nb.jpg,0,1,0\nc.jpg,0,0,1")
    assert [label for _, label in found] == ["healthy", "rust", "disease"]
    assert listed(tmp_path, "image,target,wet\na.jpg,1,1\nb.jpg,0,1") == [["a.jpg", "1"], ["b.jpg", "0"]]


def test_another_encoding_is_not_guessed(tmp_path):
    with pytest.raises(UserError, match="CSV UTF-8"):
        listed(tmp_path, "path,label\na.jpg,さび病\nb.jpg,健康", encoding="shift_jis")


def test_a_crop_column_keeps_crops_apart(tmp_path):
    found = listed(tmp_path, "file,crop,disease\na.jpg,Pea,healthy\nb.jpg,Fig,healthy")
    assert found == [["a.jpg", "Pea___healthy"], ["b.jpg", "Fig___healthy"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("leaf,kind\na,b", "no header row"),
        ("path,label\na.jpg,Pepper, bell", "line 2: more cells"),
        ("path,label\na.jpg,x\nb.jpg,", "line 3: the label is empty"),
        ('path,label\na.jpg,x\nb.jpg,"y\nc.jpg,z\n', "line 3: a quote"),
        pytest.param('path,label\na.jpg,"x\n' + "b.jpg,y\n" * 20_000, "line 2: a quote", id="long"),
        ("path,class,disease\na.jpg,x,y", "two columns for the label, class and disease"),
        ("image,rust,scab\na.jpg,1,0\nb.jpg,1,1", "line 3: .* 2 are marked among rust, scab"),
        ("image,rust,scab\na.jpg,0,0", "line 2: .* 0 are marked"),
        ("image,rust,scab\na.jpg,1,0\nb.jpg,0,1\nTotal,n/a,1", "line 4: the class column rust holds 'n/a'"),
        ("image,rust,scab\na.jpg,0.3,0.7", "no column named label"),
        ("image,label\ntwin,x", r"line 2: twin could be .*twin.jpg or .*twin.png"),
        ("path,label,split\na.jpg,x,elsewhere", "must be train, val or test; found 'elsewhere'"),
        (",".join(CSV_COLUMNS) + "\na.jpg,unsure,rust", "table of results.*For checked labels"),
        ("path,label,confidence,reason,flaw\na.jpg,rust,0.3,low_confidence,", "table of results"),
        ("Path;Label;Confidence;Verdict\na.jpg;rust;0,9;diagnosed", "table of results"),
        ("path,verdict,label\na.jpg,unsure,rust\nb.jpg,error,", "table of results"),
    ],
)
def test_an_ambiguous_list_names_the_cause(tmp_path, text, cause):
    touch(tmp_path, "twin.jpg", "twin.png")
    with pytest.raises(UserError, match=cause):
        listed(tmp_path, text)


def test_blank_splits_are_dealt_and_other_splits_left_out(tmp_path):
    sides = ["test", "elsewhere", "unknown-disease", "leaked", *[""] * 10]
    listed(tmp_path, "path,label,split\n" + "".join(f"{i}.jpg,a,{side}\n" for i, side in enumerate(sides)))
    done = split(scan([tmp_path / "list.csv"]))
    assert list(done.path) == [f"{tmp_path}/{i}.jpg" for i in (0, *range(4, 14))]
    assert done.split[0] == "test" and Counter(done.split[1:]) == {"train": 7, "val": 1, "test": 2}


def test_the_setting_is_the_lists_then_the_data_sets(tmp_path):
    text = "path,label,dataset,setting\na,x,farm,Lab\nb,x,farm,\nc,x,plantvillage,\nd,Not_a_leaf,farm,lab"
    assert [row[2] for row in listed(tmp_path, text, "setting")] == ["lab", "field", "lab", "other"]


def test_a_group_may_be_called_na(tmp_path):
    groups = [row[2] for row in listed(tmp_path, "path,label,group\na,x,NA\nb,x,na\nc,x,NB\nd,x,", "group")]
    assert groups[0] == groups[1] and len(set(groups)) == 3 and all(groups[:3]) and not groups[3]


def test_the_public_lists_give_their_own_rows_and_splits(shared):
    for folder in (shared, shared.parent / "field"):
        with open(folder / "index.csv", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["split"] in ("train", "val", "test")]
        photos = scan([folder])
        found = np.transpose([photos.path, photos.label, photos.split]).tolist()
        assert found == [[f"{folder}/{row['path']}", row["label"], row["split"]] for row in rows]
