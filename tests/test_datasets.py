import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from plant_disease import UserError
from plant_disease.datasets.audit import audit
from plant_disease.datasets.cache import cached, pixels
from plant_disease.datasets.duplicates import copy_sets, fingerprint
from plant_disease.datasets.macb import apply_transform, macb_plan
from plant_disease.datasets.paste import leaf_mask
from plant_disease.datasets.scan import scan
from plant_disease.datasets.split import split
from plant_disease.imaging.decode import read, squash
from tests.helpers import encoded, texture, write_classes


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def test_a_download_with_all_its_clutter(tmp_path):
    photos = ("Train/Rust/1.jpg", "Train/Rust/2.JPG", "Train/Ok/deep/1.jpg", "valid/rust/1.jpg", "Test_Set/Ok/1.jpg")
    clutter = ("Train/.DS_Store", "Train/Rust/._1.jpg", "Train/Ok/Thumbs.db", "README.txt")
    touch(tmp_path / "archive/data", *photos, *clutter)
    touch(tmp_path, "__MACOSX/archive/data/Train/Rust/._1.jpg")
    (tmp_path / "archive/data/Train/loop").symlink_to(tmp_path)
    found = scan([tmp_path]).groupby(["split", "label"]).size().to_dict()
    assert found == {("train", "Rust"): 2, ("train", "Ok"): 1, ("val", "Rust"): 1, ("test", "Ok"): 1}


@pytest.mark.parametrize(
    "text",
    [
        'path,label,split\nx/a.jpg,"Pepper, bell",train\nb.jpg,NA,val\n',
        "\ufeffsep=;\r\nMy photos;;\r\n Label ;PATH;Split;\r\n"
        "Pepper, bell; x\\a.jpg ;Training;\r\n;;;\r\nNA;b.jpg;Validation;\r\n",
        "n\tpath\tlabel\tsplit\r1\tx/a.jpg\tPepper, bell\ttrain\r2\tb.jpg\tNA\tvalid\r3\tc.jpg\tNA\tleaked",
    ],
)
def test_lists_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    rows = scan([tmp_path / "list.csv"])[["path", "label", "split"]].to_numpy().tolist()
    assert rows == [[f"{tmp_path}/x/a.jpg", "Pepper, bell", "train"], [f"{tmp_path}/b.jpg", "NA", "val"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,class\na,b", "no header row"),
        (b"path,label\na.jpg,Pepper, bell", "line 2: more cells"),
        (b"path,label\na.jpg,x\nb.jpg,", "line 3: the label is empty"),
        ("path,label\né.jpg,x".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_list_names_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        scan([tmp_path / "list.csv"])


def test_downloaded_sets_join_into_plantvillagedoc_with_their_leaves(tmp_path):
    touch(
        tmp_path / "plantvillage",
        "Apple___Apple_scab/x___FREC 1.JPG",
        "Apple___Apple_scab/y___FREC 2 copy.JPG",
        "Apple___healthy/z.JPG",
    )
    touch(tmp_path / "plantdoc", "train/Apple Scab Leaf/1.jpg")
    (tmp_path / "plantvillage/leaf-map.json").write_text(
        json.dumps({f"frec {i}": ["Apple___Apple_scab:::7.0"] for i in (1, 2)})
    )
    photos = scan([tmp_path], "plantvillagedoc")
    assert list(photos.label) == ["Apple___Apple_scab"] * 3
    assert list(photos.group) == ["Apple___Apple_scab:::7.0"] * 2 + [""]


@given(st.integers(0, 10_000), st.sampled_from(list(Image.Transpose)), st.integers(90, 400), st.integers(90, 400))
def test_copies_are_found_and_others_are_not(seed, turn, width, height):
    photo = texture(seed, size=200)
    copy = read(encoded(photo.transpose(turn).resize((width, height)), "JPEG", quality=50))
    sets = copy_sets(
        np.array([fingerprint(squash(one, 128)) for one in (photo, copy, texture(seed + 1), texture(seed + 2))])
    )
    assert sets[0] == sets[1] and len(set(sets)) == 3


ROWS = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(["", "", "train", "val", "test"]),
    st.sampled_from(["", "", "g", "h", "i"]),
    st.integers(0, 30),
)


@given(st.lists(ROWS, min_size=1, max_size=40), st.integers(0, 9))
def test_no_split_can_leak(rows, seed):
    photos = pd.DataFrame(rows, columns=["label", "split", "group", "copies"]).assign(dataset="d")
    done = split(photos, seed)
    assert done.groupby("copies").split.nunique().max() == 1
    assert (done[done.group != ""].groupby("group").split.nunique() == 1).all()
    assert (done.split[photos.index[photos.split == "test"]] == "test").all()
    assert done.equals(split(photos, seed))


def test_splits_are_stratified_and_a_lone_photo_is_trained_on():
    photos = pd.DataFrame(
        {"label": ["a"] * 100 + ["b"] * 20 + ["c"], "split": "", "group": "", "copies": range(121), "dataset": "d"}
    )
    counts = pd.crosstab(photos.label, split(photos).split)[["train", "val", "test"]]
    assert counts.to_numpy().tolist() == [[70, 10, 20], [14, 2, 4], [1, 0, 0]]
    assert not split(photos, 0).equals(split(photos, 1))


def test_macb_reproduces_table_1():
    before = [363, 722, 581, 1173, 1305, 1244, 1064, 1116, 1105, 1962, 2237, 1087, 2020, 1921]
    after = [3267, 6498, 5229, 7038, 5220, 7464, 6384, 6696, 6630, 7848, 8948, 6522, 8080, 7684]
    after[4] = 6 * 1305  # Corn rust: the paper has 4x, which its own rule does not give.
    labels = np.repeat(range(14), before)
    numbers, transforms = macb_plan(labels)
    assert np.bincount(labels[numbers]).tolist() == after
    assert len(set(zip(numbers, transforms, strict=True))) == len(numbers)


def test_macb_transforms():
    photo, rng = np.asarray(texture(0)), np.random.default_rng(0)
    assert np.array_equal(apply_transform(photo, "turn 90", rng), np.rot90(photo))
    assert np.array_equal(apply_transform(photo, "mirror", rng), photo[:, ::-1])


def test_a_leaf_is_cut_out_with_its_spots(leaf):
    mask = leaf_mask(squash(leaf, 224))
    assert mask[90:125, 90:140].all() and not mask[:20].any() and 0.2 < (mask > 0).mean() < 0.45


def test_the_cache_decodes_once_and_notices_changes(tmp_path, monkeypatch):
    photos = scan([write_classes(tmp_path / "set", 2)])
    with ThreadPoolExecutor(2) as runs:
        first, rival = runs.map(lambda _: cached(photos, 24), range(2))
    assert np.array_equal(pixels(rival.shard[1], rival.slot[1]), squash(read(photos.path[1]), 24))
    texture(99).save(photos.path[0])
    decoded = []
    monkeypatch.setattr("plant_disease.datasets.survey.read", lambda path: decoded.append(path) or read(path))
    second = cached(photos, 24)
    assert decoded == [photos.path[0]]
    assert np.array_equal(pixels(second.shard[0], second.slot[0]), squash(texture(99), 24))
    for shard in {*first.shard, *rival.shard}:
        os.remove(shard)
    assert len(cached(photos, 24)) == 6


def test_audit_names_only_the_problems(tmp_path):
    write_classes(tmp_path / "train", 3)
    (tmp_path / "test/Pea___mildew").mkdir(parents=True)
    copy = shutil.copy(tmp_path / "train/Bean___rust/1.png", tmp_path / "test/Pea___mildew/x.png")
    touch(tmp_path, "train/Bean___rust/bad.jpg")
    report = audit(scan([tmp_path]))
    pair = [[str(copy), str(tmp_path / "train/Bean___rust/1.png")]]
    assert report["copies"] == report["copies_across_splits"] == report["conflicting_labels"] == pair
    assert report["photos"] == 10 and "bad.jpg" in report["unreadable"][0]["error"]
    assert "0.png" not in json.dumps(report)


def test_audit_finds_the_known_plantdoc_leaks(shared):
    found = audit(scan([shared / "plantdoc"]))["copies_across_splits"]
    known = [{str(shared / path) for path in pair} for pair in pd.read_csv(shared / "plantdoc_leaks.csv").to_numpy()]
    assert [pair for pair in known if not any(pair <= set(paths) for paths in found)] == []
    assert len(found) < 20
