import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import plant_disease
from plant_disease import UserError
from plant_disease.datasets.scan import scan
from plant_disease.review.desk import Desk
from plant_disease.review.server import Server
from plant_disease.training.job import still_as_reviewed
from tests.helpers import TINY, program, texture, write_classes

HOSTILE = "<img src=x onerror=alert(1)>"
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture
def out(tmp_path):
    """A survey of 6 photos, each with a hostile name."""
    for i, path in enumerate(sorted(write_classes(tmp_path / "walk", 2).glob("*/*"))):
        path.rename(path.with_name(f'={HOSTILE}, "{i}".png'))
    plant_disease.load(TINY).survey(tmp_path / "walk").save(tmp_path / "out")
    return tmp_path / "out"


@contextmanager
def serving(out):
    with Server(Desk(out), 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def labels(out):
    return list(scan([out / "labels.csv"]).label)


def test_a_decision_survives_a_kill_and_train_reads_it(out, tmp_path):
    with subprocess.Popen(program("review", out, without=("fastapi", "tensorflow")), stderr=subprocess.PIPE) as run:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline().decode())[0]
            reply = httpx.post(f"{url}/decide", json={"photo": 2, "label": "beans: Rust"})
            assert reply.json() == {"name": "Bean: rust", "new": False}
            httpx.post(f"{url}/decide", json={"photo": 0, "label": None, "skip": True}).raise_for_status()
        finally:
            run.kill()
    photos, desk = scan([out / "labels.csv"]), Desk(out)
    assert list(photos.label) == ["Bean___rust"] and (out / photos.path[0]).samefile(desk.paths(2)[0])
    assert desk.overview()["waiting"] == [1, 3, 4, 5, 0]
    again = plant_disease.load(TINY).survey(tmp_path / "walk").save(out)
    assert [leaf.decided for leaf in again.leaves if leaf.decided] == ["Bean___rust"]


def test_a_survey_moves_with_its_photos(out, tmp_path):
    Desk(out).decide(0, "Bean___rust", False)
    for name in ("walk", "out"):
        shutil.move(tmp_path / name, tmp_path / "moved" / name)
    desk = Desk(tmp_path / "moved/out", str(TINY))
    assert desk.overview()["decided"] == [{"photo": 0, "name": "Bean: rust"}] and desk.photo(0)["choices"]
    with pytest.raises(UserError, match="holds no survey"):
        Desk(out)


def test_a_person_s_own_rows_and_columns_are_kept(out):
    (out / "labels.csv").write_text("Note;Label;Path\nask the lab;tavelé;elsewhere.jpg\n", "utf-16")
    desk = Desk(out)
    for label in ("Bean___rust", "Bean___healthy"):
        desk.decide(1, label, False)
    assert labels(out) == ["tavelé", "Bean___healthy"]
    desk.decide(1, None, False)
    assert (out / "labels.csv").read_text("utf-8") == "Note,Label,Path\nask the lab,tavelé,elsewhere.jpg\n"


def test_a_copy_shares_its_photo_s_label(out, tmp_path):
    shutil.copy(Desk(out).paths(0)[0], tmp_path / "walk/zz.png")
    plant_disease.load(TINY).survey(tmp_path / "walk").save(out)
    (out / "labels.csv").write_text("path,label\n../walk/zz.png,Bean___rust\n")
    desk = Desk(out)
    (decided,) = desk.overview()["decided"]
    desk.decide(decided["photo"], "Bean___healthy", False)
    assert labels(out) == ["Bean___healthy"]


def test_a_label_does_not_pass_to_another_photo_of_the_same_name(out, tmp_path, caplog):
    desk, model = Desk(out), plant_disease.load(TINY)
    for number in (0, 1):
        desk.decide(number, "Bean___rust", False)
    texture(99, size=80).save(desk.paths(0)[0])
    with Image.open(turned := desk.paths(1)[0]) as image:
        image.transpose(Image.Transpose.ROTATE_90).resize((96, 96)).save(turned)
    counted = [leaf.shot.path for leaf in model.survey(tmp_path / "walk").reviewed(out).leaves if leaf.decided]
    assert len(counted) == 1 and (out / turned).samefile(counted[0]) and "another photo now has" in caplog.text
    assert desk.overview()["waiting"] == [0, 2, 3, 4, 5] and len(labels(out)) == 2
    assert len(still_as_reviewed(scan([out / "labels.csv"]), [out / "labels.csv"])) == 1
    desk.decide(0, "Bean___rust", False)
    assert desk.overview()["waiting"] == [2, 3, 4, 5] and len(labels(out)) == 2


def test_each_class_of_the_crop_has_a_key(out, field):
    queue = replace(Desk(out).queue, model="field", crop="Apple")
    (out / ".review.json").write_text(queue.to_json())
    apple = {label for label in field.classes if label.startswith("Apple___")}
    assert len(apple) > 3 and apple <= {one["label"] for one in Desk(out).photo(0)["choices"]}


def test_names(out):
    desk = Desk(out)
    desk.decide(0, "beans:  leaf wilt", False)
    assert [desk.label_for(name) for name in ("BEAN: Leaf-wilt", "pear: rust", "not a leaf", "Pea: other plant")] == [
        "Bean___leaf wilt",
        "Pear___rust",
        "Not_a_leaf",
        "Other_plant",
    ]
    for name, cause in {
        "wilt": "name the crop",
        "Bean: ": "needs a",
        "Bean: Pea: mildew": "one colon",
        "=A1: x": "leading",
        "x" * 200: "at most",
    }.items():
        with pytest.raises(UserError, match=cause):
            desk.label_for(name)


def test_it_answers_only_its_own_page_about_its_own_photos(out):
    decision = {"photo": 0, "label": "Bean___rust"}
    with serving(out) as server, httpx.Client(base_url=server.address) as client:
        assert server.server_address[0] == "127.0.0.1"
        for headers in ({"origin": "http://other.example"}, {"origin": "null"}, {"host": "other.example"}):
            assert client.post("/decide", json=decision, headers=headers).status_code == 403
            assert client.get("/photo/0", headers=headers).status_code == 403
        assert (
            client.post("/decide", content=json.dumps(decision), headers={"content-type": "text/plain"}).status_code
            == 415
        )
        for wrong in ({"photo": -1}, {"photo": 6}, {"photo": "a.png"}, {"label": 5}, {"label": "x" * 9000}):
            assert client.post("/decide", json=decision | wrong).status_code == 400
        for path in ("/photos.csv", "/original/..%2Fphotos.csv", "/%2e%2e/desk.py", "/original/6"):
            assert client.get(path).is_client_error
        original = client.get("/original/0")
        assert original.content == (out / server.desk.paths(0)[0]).read_bytes()
        assert original.headers["cross-origin-resource-policy"] == "same-origin"
    assert not (out / "labels.csv").exists()


@needs_chromium
def test_the_page(out, tmp_path):
    with serving(out) as server, sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=shutil.which("chromium")).new_page(has_touch=True)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))

        def settled(labelled, left):
            expect(page.locator("#count")).to_have_text(f"{labelled} labelled, {left} to go", timeout=30_000)
            expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)

        def press(key, labelled, left):
            page.keyboard.press(key)
            settled(labelled, left)

        first, second = (server.desk.photo(i)["choices"] for i in (0, 1))
        page.goto(server.address)
        settled(0, 6)
        expect(page.locator("#title")).to_contain_text(HOSTILE)
        assert page.locator("#map").evaluate("image => image.decode().then(() => image.naturalWidth)") == 448
        press("Enter", 1, 5)
        press("2", 2, 4)
        assert labels(out) == [first[0]["label"], second[1]["label"]]
        press("u", 1, 5)
        press("s", 1, 4)
        press("n", 1, 4)
        page.keyboard.press("Enter")  # With the crop alone.
        expect(page.get_by_role("alert")).to_contain_text("needs a condition")
        page.get_by_label("new condition").fill(f"Bean: {HOSTILE}")
        press("Enter", 2, 3)
        expect(page.locator("#choices")).to_contain_text(HOSTILE)
        expect(page.get_by_role("status")).to_contain_text("Saved as a new condition")

        page.set_viewport_size({"width": 375, "height": 740})
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        (out / server.desk.paths(4)[0]).unlink()
        page.get_by_role("button", name="Not a leaf").tap()
        settled(3, 2)
        expect(page.get_by_role("alert")).to_contain_text("cannot be read")
        press("x", 3, 2)  # A photo that is not on show gets no label.
        press("s", 3, 1)
        page.reload()
        settled(3, 3)
        press("u", 2, 4)
        server.desk = Desk(out)  # Started again on the same port, perhaps after another survey.
        press("u", 2, 4)
        expect(page.get_by_role("alert")).to_contain_text("Reload this page")
        assert labels(out) == [first[0]["label"], f"Bean___{HOSTILE}"] and not errors
