import json
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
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
from plant_disease.datasets.neighbours import near_pairs
from plant_disease.datasets.overlaps import alignment, overlap, sketch
from plant_disease.datasets.paste import leaf_mask
from plant_disease.datasets.photos import Photos, varies
from plant_disease.datasets.scan import scan
from plant_disease.datasets.split import split
from plant_disease.diagnosis.head import unit
from plant_disease.imaging.decode import read, squash
from tests.helpers import command, encoded, texture, write_classes
from tests.test_lists import touch


def test_a_download_with_all_its_clutter(tmp_path):
    photos = ("Train/Rust/1.jpg", "Train/Rust/2.JPG", "Train/Ok/deep/1.jpg", "valid/rust/1.jpg", "Test_Set/Ok/1.jpg")
    clutter = ("Train/.DS_Store", "Train/Rust/._1.jpg", "Train/Ok/Thumbs.db", "README.txt")
    touch(tmp_path / "archive/data", *photos, *clutter)
    touch(tmp_path, "__MACOSX/archive/data/Train/Rust/._1.jpg")
    (tmp_path / "archive/data/Train/loop").symlink_to(tmp_path)
    found = {part: len(rows) for part, rows in scan([tmp_path]).rows_by("split", "label").items()}
    assert found == {("train", "Rust"): 2, ("train", "Ok"): 1, ("val", "Rust"): 1, ("test", "Ok"): 1}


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


def test_leaves_that_the_map_names_differently_keep_their_groups(tmp_path):
    leaves = {"jr_frge.s 1": ["Apple_Frogeye Spot:::3.0"], "com.g_fl 2": ["Tomato___Target_Spot:::4.0"]}
    (tmp_path / "leaf-map.json").write_text(json.dumps(leaves))
    touch(tmp_path, "Apple___Black_rot/a___JR_FrgE.S 1.JPG", "Tomato___Target_Spot/b___Com.G_TgS_FL 2.JPG")
    touch(tmp_path, "Tomato___healthy/c___Com.G_FL 2.JPG")
    assert list(scan([tmp_path]).group) == ["Apple_Frogeye Spot:::3.0", "", "Tomato___Target_Spot:::4.0"]


def classes_in(folder, names):
    touch(folder, *names.split())
    photos = scan([folder])
    return dict(Counter(f"{side}/{label}".strip("/") for side, label in zip(photos.split, photos.label, strict=True)))


@pytest.mark.parametrize("strays", [[], ["apple/a.jpg"], ["apple/a.jpg", "apple/b.jpg", "apple/c.jpg", "pear/d.jpg"]])
def test_crop_folders_keep_their_conditions_apart(tmp_path, caplog, strays):
    found = classes_in(tmp_path, " ".join(["apple/scab/1.jpg apple/healthy/1.jpg pear/rust/1.jpg", *strays]))
    assert found == {"apple___scab": 1, "apple___healthy": 1, "pear___rust": 1}
    assert all(os.path.basename(stray) in caplog.text for stray in strays)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("Pears/roya/1.jpg poma/sana/1.jpg Not_a_leaf/cars/1.jpg", "Pears___roya poma___sana Not_a_leaf"),
        (
            "train/pea/rust/1.jpg train/fig/rust/1.jpg test/pea/rust/1.jpg",
            "train/pea___rust train/fig___rust test/pea___rust",
        ),
        ("pea/train/rust/1.jpg fig/test/rust/1.jpg", "train/pea___rust test/fig___rust"),
        ("pea/Pea___rust/1.jpg fig/rot/1.jpg", "Pea___rust fig___rot"),
        ("pea-disease/rust/1.jpg pea-disease/healthy/1.jpg ok/1.jpg", "pea-disease___rust pea-disease___healthy ok"),
        ("train/Rice_Leaf_Disease/blast/1.jpg train/Rice_Leaf_Disease/smut/1.jpg", "train/blast train/smut"),
        ("rust/north/1.jpg healthy/south/1.jpg", "rust healthy"),
        ("train/rust/1.jpg train/ok/1.jpg test/rust/day1/1.jpg", "train/rust train/ok test/rust"),
        ("all/a.jpg all/b.jpg all/roya/1.jpg all/sano/1.jpg all/otro/1.jpg", "roya sano otro"),
    ],
)
def test_folder_layouts(tmp_path, names, classes):
    assert classes_in(tmp_path, names) == dict.fromkeys(classes.split(), 1)


@pytest.mark.parametrize(
    "names",
    [
        "north/rust/1.jpg north/healthy/1.jpg north/stray.jpg south/1.jpg",
        "a/b/1.jpg a/c/1.jpg a/stray.jpg d/e/1.jpg",
        "farm_disease/rust/1.jpg farm_disease/healthy/1.jpg rot/1.jpg",
        "apple/day1/1.jpg pear/day2/1.jpg",
        "rust/train/1.jpg rust/test/1.jpg healthy/train/1.jpg",
    ],
)
def test_unclear_folders_are_refused_and_never_merged(tmp_path, names):
    with pytest.raises(UserError, match="classes are unclear"):
        classes_in(tmp_path, names)


def test_a_class_named_for_a_crop_keeps_its_one_subfolder(tmp_path):
    names = "orange/1.jpg orange/2.jpg orange/more/1.jpg orange/more/2.jpg orange/more/3.jpg green/1.jpg"
    assert classes_in(tmp_path, names) == {"orange": 5, "green": 1}


def test_the_commonest_spelling_names_a_class(tmp_path):
    touch(tmp_path, "leaf spot/1.jpg", "Leaf-Spot/1.jpg")
    assert classes_in(tmp_path, "leaf_spot/1.jpg leaf_spot/2.jpg ok/1.jpg") == {"leaf_spot": 4, "ok": 1}


@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(1, 4))
def test_neighbours_in_one_cell_are_exact(seed, total, count):
    points = unit(np.random.default_rng(seed).standard_normal((total, 5), np.float32))
    cosines = points @ points.T - 9 * np.eye(total)
    nearest = {(i, j) for i in range(total) for j in np.argsort(-cosines[i])[:count] if cosines[i, j] > 0.3}
    assert set(map(tuple, near_pairs(points, count, 0.3, 4, 64))) == {tuple(sorted(pair)) for pair in nearest}


def test_twins_are_found_across_many_cells():
    rng = np.random.default_rng(0)
    points = unit(np.tile(rng.normal(size=(2000, 25)), (2, 1)) + rng.normal(0, 0.03, (4000, 25))).astype(np.float32)
    assert near_pairs(points, 8, 0.98, 8, 64).tolist() == [[i, i + 2000] for i in range(2000)]


def scene(seed):
    """A photo with detail at several scales."""
    rng = np.random.default_rng(seed)
    layers = (cv2.resize(rng.normal(0, 22, (n, n, 3)), (400, 400), interpolation=cv2.INTER_CUBIC) for n in (5, 20, 50))
    return Image.fromarray((sum(layers) + 128).clip(0, 255).astype("uint8"))


@given(st.integers(0, 10_000), st.sampled_from(list(Image.Transpose)), st.integers(0, 90), st.integers(0, 90))
def test_a_crop_lines_up_with_its_photo_alone(seed, turn, left, top):
    crop = read(encoded(scene(seed).crop((left, top, 330, 310)).transpose(turn), "JPEG", quality=70))
    whole, part, other = (sketch(squash(one, 224)) for one in (scene(seed), crop, scene(seed + 1)))
    assert overlap(whole, part) and overlap(part, whole) and not overlap(other, part)


def test_a_shared_watermark_or_a_blank_photo_is_no_crop():
    photos = [scene(0), scene(1), Image.new("RGB", (400, 400))]
    for photo in photos[:2]:
        photo.paste(scene(2).crop((0, 0, 400, 120)))
    first, second, blank = (sketch(squash(photo, 224)) for photo in photos)
    assert alignment(first, second) is not None
    assert not (overlap(first, second) or overlap(first, blank) or overlap(blank, blank))


def test_audit_finds_a_crop_across_splits(tmp_path):
    touch(tmp_path, "test/a/bad.jpg", "train/a/0.png")
    for seed in range(14):
        scene(seed).save(tmp_path / f"train/a/{seed}.png")
    scene(3).crop((40, 60, 350, 380)).save(tmp_path / "test/a/crop.jpg")
    done = command("audit", tmp_path, "--json", without=["tensorflow"])
    report, pair = json.loads(done.stdout), [str(tmp_path / name) for name in ("test/a/crop.jpg", "train/a/3.png")]
    assert report["crops"] == report["crops_across_splits"] == [pair] and not report["copies"]
    quick = command("audit", tmp_path, "--quick").stdout
    assert "Sets of copies: 0" in quick and "crops of" not in quick


@pytest.mark.parametrize("good", [0, 1])
def test_audit_of_hardly_any_photos(tmp_path, good):
    touch(tmp_path, "a/bad.jpg")
    for seed in range(good):
        texture(seed).save(tmp_path / "a/good.png")
    report = audit(scan([tmp_path])).to_dict()
    assert (report["photos"], report["crops"], report["counts"]["unreadable"]) == (good, [], 1)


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
def test_no_group_or_copy_lies_on_two_sides(rows, seed):
    label, side, group, copies = zip(*rows, strict=True)
    photos = Photos.of(label, path=range(len(rows)), split=side, group=group, copies=copies)
    done = split(photos, seed)
    assert not varies(done.split, done.copies).any() and not varies(done.split, done.group)[done.group != ""].any()
    assert set(photos.side("test").path) <= set(done.side("test").path)
    assert list(done.split) == list(split(photos, seed).split)


def test_splits_are_stratified_and_a_lone_photo_is_trained_on():
    photos = Photos.of(["a"] * 100 + ["b"] * 20 + ["c"])
    counts = pd.crosstab(photos.label, split(photos).split)[["train", "val", "test"]]
    assert counts.to_numpy().tolist() == [[70, 10, 20], [14, 2, 4], [1, 0, 0]]
    assert list(split(photos, 0).split) != list(split(photos, 1).split)


@given(st.lists(ROWS, max_size=40), st.integers(0, 3))
def test_at_most_thins_only_the_named_side(rows, most):
    photos = Photos.of([row[0] for row in rows], split=[row[1] for row in rows])
    before, after = (Counter(zip(one.label, one.split, strict=True)) for one in (photos, photos.at_most(0, val=most)))
    assert all(after[part] == (min(count, most) if part[1] == "val" else count) for part, count in before.items())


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
    monkeypatch.setattr("plant_disease.datasets.reading.read", lambda path: decoded.append(path) or read(path))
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
    report = audit(scan([tmp_path])).to_dict()
    pair = [[str(copy), str(tmp_path / "train/Bean___rust/1.png")]]
    assert report["copies"] == report["copies_across_splits"] == report["conflicting_labels"] == pair
    assert report["photos"] == 10 and "bad.jpg" in report["unreadable"][0]["error"]
    assert "0.png" not in json.dumps(report)


def test_audit_finds_the_known_plantdoc_leaks(shared):
    found = audit(scan([shared / "plantdoc"]), crops=False).problems["copies_across_splits"]
    known = [{str(shared / path) for path in pair} for pair in pd.read_csv(shared / "plantdoc_leaks.csv").to_numpy()]
    assert [pair for pair in known if not any(pair <= set(paths) for paths in found)] == []
    assert len(found) < 20
