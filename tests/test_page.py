"""The page in Chromium at a phone's size: with the server behind it, and as an exported site."""

import csv
import io
import json
import os
import shutil
import signal
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image, ImageFilter, ImageOps
from playwright.sync_api import expect, sync_playwright

import plant_disease
from experiments.common.browser import PHONE, hosting, phone
from experiments.common.processes import serving
from plant_disease.errors import UserError
from plant_disease.export import web_runtime
from plant_disease.export.web_page import about
from plant_disease.imaging.decode import DRAFT_SIDE, read, squash
from plant_disease.imaging.iace import iace
from plant_disease.labels.notes import note_on
from plant_disease.survey.walk import find_shots
from tests.helpers import COLOURS, TINY, encoded, texture

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
expect.set_options(timeout=20_000)

CLASSES = ["Apple___healthy", "Apple___Cedar_apple_rust", "Squash___Powdery_mildew"]  # These have notes.
HEALTHY, RUST, MILDEW = (texture(1, colour) for colour in COLOURS.values())
OTHER_RUST, DARK = texture(2, COLOURS["Bean___rust"]), RUST.point(lambda level: level // 10)
BLENDS = [Image.blend(one, other, i / 8) for one, other in ((HEALTHY, RUST), (RUST, MILDEW)) for i in range(1, 8)]
BOTH = Image.fromarray(np.hstack([MILDEW, RUST]))
MARKUP = "<img src=x onerror=alert(1)>"
SAVED = "async () => (await import(new URL('static/store.js', location))).all()"


def variant(folder, **changes):
    shutil.copytree(TINY, folder)
    card = replace(plant_disease.load(TINY).card, min_confidence=0.8, min_confidence_by_class={}, max_novelty=9.0)
    (folder / "model.json").write_text(replace(card, **changes).to_json())
    return plant_disease.load(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return variant(tmp_path_factory.mktemp("page") / "model", classes=CLASSES)


@pytest.fixture(scope="module")
def site(model, web_tools, tmp_path_factory):
    model.export("web", folder := tmp_path_factory.mktemp("www") / "leaves")
    return folder


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    with playwright.chromium.launch(executable_path=shutil.which("chromium")) as launched:
        yield launched


@contextmanager
def visit(context, url):
    """A page that may throw no error, and ask no other host for anything."""
    with context:
        page, errors, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else errors.append(dialog))
        context.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        yield page
    assert not errors and all(address.startswith((url, "data:", "blob:")) for address in asked)


@contextmanager
def opened(browser, url):
    place = {"permissions": ["geolocation"], "geolocation": {"latitude": -1.25, "longitude": 36.8}}
    with visit(browser.new_context(**PHONE, **place, timezone_id="America/St_Johns"), url) as page:
        expect(page.locator("#known")).to_contain_text("It knows 2 crops: Apple, Squash.")
        yield page


@pytest.fixture(scope="module")
def on_server(browser, model):
    with serving(model.folder.path) as (port, _), opened(browser, f"http://127.0.0.1:{port}/") as page:
        yield page


@pytest.fixture(scope="module")
def on_device(browser, site):
    with hosting(site.parent) as (port, _), opened(browser, f"http://127.0.0.1:{port}/leaves/") as page:
        yield page


@pytest.fixture(params=["on_server", "on_device"])
def page(request):
    page = request.getfixturevalue(request.param)
    page.select_option("#crop", "")
    page.fill("#plot", "")
    return page


def files(photos):
    contents = {name: one if isinstance(one, bytes) else encoded(one) for name, one in photos.items()}
    return [{"name": name, "mimeType": "", "buffer": content} for name, content in contents.items()]


def choose(page, photos, into="#files"):
    page.set_input_files(into, files(photos))
    expect(page.locator("#working")).to_be_hidden()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_bytes()


def answer(page):
    return json.loads(downloaded(page, "Download the answer"))


def in_module(page, name, call, argument):
    """`call` is JavaScript that can use the `module` and the `argument`."""
    module = f"await import(new URL('static/{name}.js', location))"
    return page.evaluate(f"async (argument) => {{ const module = {module}; return {call} }}", argument)


def test_a_new_photo_is_a_new_plant_and_adding_one_is_deliberate(page):
    choose(page, {"a.png": RUST})
    choose(page, {f"{MARKUP}.png": MILDEW}, "#camera")
    expect(page.locator("#headline")).to_contain_text("Squash: powdery mildew")
    expect(page.locator("figcaption")).to_contain_text([MARKUP])
    choose(page, {f"{MARKUP}.png": RUST}, "#more")
    expect(page.locator("#headline")).to_have_text("Not sure: the photos disagree")
    assert answer(page)["paths"] == [f"{MARKUP}.png", f"{MARKUP} (2).png"]
    page.get_by_role("button", name=f"Remove {MARKUP}.png").click()
    expect(page.locator("#headline")).to_contain_text("Apple: cedar apple rust")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_crop_in_force_is_plain_to_see(page, model):
    page.select_option("#crop", "Apple")
    choose(page, {"a.png": MILDEW})
    expect(page.get_by_text("Crop named: Apple.")).to_be_in_viewport(ratio=1)
    expect(page.locator("#advice")).to_contain_text("This looks more like squash")
    page.select_option("#crop", "")  # That is for the next plant.
    assert answer(page)["crop"] == "Apple"
    expect(page.locator("#crop")).to_be_in_viewport(ratio=1)  # However far down the page.
    page.select_option("#own-crop", "Squash")
    expect(page.locator("#in-force")).to_have_text("Crop named: Squash.")
    assert answer(page)["label"] == model.diagnose(MILDEW, "squash").label


def test_a_bad_file_is_named_and_dropped(page):
    choose(page, {"good.png": RUST})
    bad = {"notes.jpg": b"only words", "empty.jpg": b"", "cut.jpg": encoded(RUST.resize((300, 300)), "JPEG")[:3000]}
    choose(page, bad)
    for name in bad:
        expect(page.get_by_role("alert")).to_contain_text(f"Left out: {name} is ")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.locator("#result")).to_be_hidden()  # The last plant's answer is not this file's.
    choose(page, {"notes.jpg": b"only words", "good.png": MILDEW})
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg")
    assert answer(page)["path"] == "good.png"
    choose(page, {f"{i}.png": RUST for i in range(13)})
    expect(page.get_by_role("alert")).to_contain_text("at most 12 photos, not 13")


def test_the_screen_and_the_figure_say_which_photos_counted(page):
    choose(page, {"a.png": RUST, "dark.png": DARK, "b.png": OTHER_RUST})
    expect(page.locator("#in-force")).to_contain_text("2 of 3 photos counted")
    expect(page.locator("figcaption")).to_contain_text(["Counted: a.png", "Not counted: dark.png", "Counted: b.png"])
    page.evaluate("""() => {
      const pen = CanvasRenderingContext2D.prototype, write = pen.fillText;
      window.written = [];
      pen.fillText = function (text, ...place) { written.push(text); write.call(this, text, ...place); };
    }""")
    assert Image.open(io.BytesIO(downloaded(page, "Download the figure"))).height > 3 * 420
    written = " ".join(page.evaluate("written"))
    shown = page.locator("#verdict, figcaption, #caveats, #top span").all_inner_texts()
    assert all(line in written for text in shown for line in text.splitlines())


def test_unsure_says_why_what_next_and_how_the_candidates_differ(page, model):
    photo = next(one for one in BLENDS if model.diagnose(one).reason == "low_confidence")
    choose(page, {"a.png": photo})
    wanted = model.diagnose(photo)
    expect(page.locator("#why")).to_have_text("No condition is likely enough to be named.")
    expect(page.locator("#advice li")).to_have_text(wanted.advice)
    expect(page.locator("#top small")).to_contain_text([note_on(one.label)["Looks like"] for one in wanted.top])


def test_the_map_is_bright_where_the_evidence_is(page):
    halves = """({ width, height }, pen) => [0, width / 2].map((x) => pen.getImageData(x, 0, width / 2, height).data
      .reduce((sum, level) => sum + level))"""
    for crop, bright in (("Squash", 0), ("Apple", 1)):
        page.select_option("#crop", crop)
        choose(page, {"two.png": BOTH})
        sums = page.locator(".heat").evaluate(f"(canvas) => ({halves})(canvas, canvas.getContext('2d'))")
        assert sums[bright] > 1.1 * sums[1 - bright]


def test_by_keyboard_alone(page):
    in_sight = """() => !document.activeElement.closest('main')
      || document.activeElement.getBoundingClientRect().bottom
      <= document.querySelector('footer').getBoundingClientRect().top"""

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            assert page.evaluate(in_sight)
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    with page.expect_file_chooser() as chooser:
        tab_to("#files")
        page.keyboard.press("Space")
    chooser.value.set_files(files({"keys.png": BOTH}))
    expect(page.locator("figcaption")).to_contain_text("keys.png")
    expect(page.locator("#headline")).to_be_focused()
    for end, name in (("End", "Apple: cedar apple rust"), ("Home", "Squash: powdery mildew")):
        tab_to(".reframe")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Size")).to_be_focused()
        for key in ("PageDown", "PageDown", "PageDown", "Tab", end, "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#headline")).to_contain_text(name)
    tab_to("#own-crop")
    for crop in ("Apple", "Squash"):
        page.keyboard.press("ArrowDown")
        expect(page.locator("#in-force")).to_contain_text(crop)
    tab_to("#opacity")
    page.keyboard.press("Home")
    expect(page.locator(".heat")).to_have_css("opacity", "0")
    tab_to("#delete")
    page.keyboard.press("Enter")
    expect(page.locator("#saved-title")).to_be_focused()
    assert "keys.png" not in [plant["photos"][0]["name"] for plant in page.evaluate(SAVED)]


def test_the_server_gets_a_small_copy_or_what_the_browser_cannot_read(on_server):
    page, large = on_server, encoded(RUST.resize((2400, 1800)), "BMP")
    with page.expect_request("**/view") as sent:
        choose(page, {"large.bmp": large})
    assert int(sent.value.header_value("content-length")) < len(large) / 30
    choose(page, {"a.tif": encoded(MILDEW, "TIFF"), "b.png": MILDEW})
    expect(page.locator("figcaption")).to_contain_text(["Counted: a.tif", "as a copy of another: b.png"])


def test_a_server_that_hangs_or_stops(browser, model):
    with serving(model.folder.path) as (port, server), opened(browser, f"http://127.0.0.1:{port}/") as page:
        page.evaluate("navigator.serviceWorker.ready")
        page.clock.install()
        os.kill(server, signal.SIGSTOP)
        page.set_input_files("#files", files({"a.png": RUST}))
        expect(page.get_by_text("Diagnosing…")).to_be_in_viewport(ratio=1)
        expect(page.get_by_label("Take a photo")).to_be_disabled()
        page.keyboard.press("Enter")  # Cancel has the focus, and then Try again has.
        expect(page.get_by_role("alert")).to_have_text("Cancelled.")
        with page.expect_request("**/view"):
            page.keyboard.press("Enter")
        page.clock.fast_forward(20_000)
        expect(page.get_by_role("alert")).to_contain_text("did not answer in 15 seconds")
        os.kill(server, signal.SIGCONT)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#headline")).to_contain_text("rust")
        page.click("#to-saved")
        expect(page.locator("#plants li")).to_have_count(1)

        os.kill(server, signal.SIGKILL)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("The server could not be reached")
        expect(page.locator("#crop")).to_have_text("Not loaded")
        expect(page.locator("#plants li")).to_have_count(1)
        page.route("**/model.json", lambda route: route.fulfill(json=about(model.card)))  # It is back.
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#crop option")).to_have_text(["Not named", "Apple", "Squash"])


def test_a_model_whose_classes_have_no_crop_offers_none(browser, tmp_path):
    model = variant(tmp_path / "model", classes=["healthy", "rust", "Not_a_leaf"])
    with serving(model.folder.path) as (port, _), visit(browser.new_context(), f"http://127.0.0.1:{port}/") as page:
        expect(page.locator("#known")).to_have_text("It knows only: Healthy, Rust.")
        expect(page.locator("#crop")).to_be_hidden()
        expect(page.get_by_text("Photos chosen together count as one plant")).to_be_visible()
        choose(page, {"a.png": MILDEW})
        expect(page.locator("#headline")).to_have_text("No leaf found")
        expect(page.locator("#top")).to_be_hidden()


def test_the_device_answers_as_predict_does(on_device, model, site):
    poor = [
        DARK,
        RUST.convert("L"),
        RUST.filter(ImageFilter.GaussianBlur(12)),
        RUST.resize((9, 9)),
        RUST.resize((99, 33)),
    ]
    photos, seen = [*BLENDS, *poor], set()
    graph = Interpreter(str(next(site.glob("*.tflite")))).get_signature_runner()
    call = """{ const { read } = await import(new URL('static/photo.js', location));
      const picture = await read(new Blob([new Uint8Array(argument.content)]));
      const reply = await module.diagnose([{ name: 'a', picture }], argument.crop, new AbortController().signal);
      return [reply.answer, [...reply.photos[0].heat]]; }"""
    for photo in photos:
        for row, crop in enumerate((None, *model.crops)):
            given = {"content": list(encoded(photo)), "crop": crop}
            got, heat = in_module(on_device, "engine", f"(async () => {call})()", given)
            wanted = model.diagnose(photo, crop, name="a").to_dict()
            for one in (wanted, *wanted["top"]):
                one |= {key: pytest.approx(one[key], abs=0.01) for key in ("confidence", "probability") if key in one}
            assert got == wanted
            drawn = graph(rgb=squash(read(photo), 32)[None])["crop_heatmap"][0, row]
            assert heat == pytest.approx(255 * drawn.ravel(), abs=2)
            seen.add(got.get("flaw") or got.get("reason") or got["verdict"])
    assert seen >= {"diagnosed", "low_confidence", "dark", "grey", "blurred", "tiny", "long"}


def test_a_photo_over_the_limits_is_refused_from_its_header(on_device):
    choose(on_device, {"vast.png": Image.new("1", (11_000, 10_100)), "wide.png": Image.new("1", (17_000, 1))})
    expect(on_device.get_by_role("alert")).to_contain_text(
        "vast.png is 11000 x 10100, over the limit of 110 megapixels"
    )
    expect(on_device.get_by_role("alert")).to_contain_text("wide.png is 17000 x 1, over the limit")


def turned(photo, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return encoded(photo, "JPEG", quality=95, exif=exif)


@pytest.mark.parametrize("kind", ["grain", "transparent", 2, 5, 6, 8])
def test_the_browser_makes_the_square_that_the_package_does(on_device, leaf, kind):
    if kind == "grain":  # Which a downscale that skips pixels keeps, some 30 levels strong.
        content = turned(Image.fromarray(np.random.default_rng(0).integers(0, 256, (1512, 2017), np.uint8)), 1)
    elif kind == "transparent":
        content = encoded(Image.merge("RGBA", (*leaf.split(), ImageOps.autocontrast(leaf.convert("L")))))
    else:
        content = turned(leaf, kind)
    on_device.route("**/photo", lambda route: route.fulfill(body=content), times=1)
    picture = "await (await import(new URL('static/photo.js', location))).read(await (await fetch('photo')).blob())"
    got = in_module(on_device, "squash", f"module.squash({picture}, 96, argument).join()", DRAFT_SIDE)
    assert np.abs(np.array(got.split(","), int) - squash(read(content), 96).ravel()).mean() < 0.6


@pytest.mark.parametrize(("size", "gain"), [(256, 1), (100, 0.3)])
def test_the_pages_iace_matches_opencv(on_device, leaf, size, gain):
    pixels = squash(leaf.point(lambda level: level * gain), size)
    call = f"module.iace(Uint8Array.from(JSON.parse(argument)), {size}).join()"
    got = in_module(on_device, "iace", call, json.dumps(pixels.ravel().tolist()))
    gaps = np.abs(np.array(got.split(","), int) - iace(pixels).ravel())
    assert gaps.mean() < 0.3 and np.percentile(gaps, 99.9) <= 4


@pytest.mark.parametrize(
    ("photos", "wanted"),
    [
        ("rust, rust?", "rust diagnosed"),
        ("rust?, rust?, rust?", "rust low_confidence"),
        ("healthy, healthy", "healthy diagnosed"),
        ("healthy, healthy?", "healthy low_confidence"),
        ("healthy, healthy, rust?", "rust photos_disagree"),
        ("healthy, rust dark", "rust poor_photo"),
        ("rust, healthy dark, nothing", "rust diagnosed"),
        ("rust, rust strange", "rust unknown_plant"),
        ("nothing, nothing", "nothing not_a_leaf"),
    ],
)
def test_several_photos_on_the_device(on_device, photos, wanted):
    kinds = {"?": "low_confidence", " dark": "poor_photo", " strange": "unknown_plant", "": None}
    each = []
    for text in photos.split(", "):
        ending = next(one for one in kinds if text.endswith(one))
        verdict = "unsure" if ending else "not_a_leaf" if text == "nothing" else "diagnosed"
        own = {"label": text.removesuffix(ending), "verdict": verdict, "reason": kinds[ending], "confidence": 0.5}
        each.append(own | {"flaw": ending == " dark"})
    classes = [{"label": label, "healthy": label == "healthy"} for label in ("healthy", "rust", "nothing")]
    for order in (each, each[::-1]):
        got = in_module(
            on_device, "together", "module.together(...argument)", [order, {"classes": classes, "advice": {}}]
        )
        assert f"{got['answer']['label']} {got['answer']['reason'] or got['answer']['verdict']}" == wanted


def test_answers_are_saved_as_photos_with_a_list(on_device, model, tmp_path):
    page, plots = on_device, ['=HYPERLINK("x"),1', f"Süd {MARKUP}"]
    page.click("#to-saved")
    if page.evaluate(SAVED):
        page.get_by_role("button", name="Delete all").click()
    expect(page.locator("#count")).to_have_text("No answers on this device.")
    page.select_option("#crop", "")
    page.fill("#plot", plots[0])
    choose(page, {"a.png": RUST, "b.png": OTHER_RUST})
    page.get_by_role("link", name="Leaf diagnosis").click()
    page.check("#locate")
    choose(page, {"c.png": MILDEW})
    expect(page.locator("#when")).to_contain_text("at -1.25, 36.8")
    page.fill("#own-plot", plots[1])
    page.click("#to-saved")
    expect(page.locator("#plants small")).to_contain_text(plots[::-1])
    with zipfile.ZipFile(io.BytesIO(downloaded(page, "Save photos and list"))) as archive:
        archive.extractall(tmp_path)
    header, *rows = csv.reader(io.StringIO((tmp_path / "photos.csv").read_text("utf-8")))
    assert header == ["path", "plot", "date", "latitude", "longitude"]
    assert [[row[1], *row[3:]] for row in rows] == [*[[f"'{plots[0]}", "", ""]] * 2, [plots[1], "-1.25", "36.8"]]
    assert [model.diagnose(tmp_path / row[0]).label for row in rows] == [CLASSES[1], CLASSES[1], CLASSES[2]]
    assert {shot.plot for shot in find_shots([tmp_path / "photos.csv"])} == set(plots)
    date = datetime.fromisoformat(rows[0][2])
    assert abs(date - datetime.now(UTC)) < timedelta(minutes=10) and date.utcoffset() % timedelta(hours=1)


def test_sharing_hands_the_figure_to_the_phone(on_device):
    on_device.add_init_script(
        "navigator.canShare = () => true; navigator.share = async ({ files }) => (document.title = files[0].name)"
    )
    on_device.reload()
    choose(on_device, {"a.png": RUST})
    on_device.get_by_role("button", name="Share", exact=True).click()
    expect(on_device).to_have_title("a-explained.png")


def test_offline_after_a_restart_and_then_with_a_new_model(playwright, site, tmp_path):
    www, profile, other = tmp_path / "www", tmp_path / "profile", variant(tmp_path / "other", iace=True)
    shutil.copytree(site, www / "leaves")
    with (
        hosting(www) as (port, asked),
        visit(phone(playwright, profile), url := f"http://127.0.0.1:{port}/leaves/") as page,
    ):
        expect(page.locator("#offline")).to_contain_text("Ready to work with no network")
        assert page.context.new_cdp_session(page).send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
        assert len([path for path in asked if path.endswith((".tflite", ".wasm"))]) == 2  # Once each.
    with visit(phone(playwright, profile), url) as page:  # The host is gone.
        choose(page, {"a.png": RUST})
        expect(page.locator("#headline")).to_contain_text("Apple: cedar apple rust")

        shutil.rmtree(www / "leaves")
        other.export("web", www / "leaves")
        with hosting(www, port) as (_, asked):
            (graph,) = www.glob("leaves/*.tflite")
            whole = graph.read_bytes()
            graph.write_bytes(whole[:-9])  # Still being uploaded.
            ending = """async () => {
              const { installing } = await (await navigator.serviceWorker.ready).update();
              while (!['activated', 'redundant'].includes(installing.state)) {
                await new Promise((done) => (installing.onstatechange = done));
              }
              return installing.state;
            }"""
            assert page.evaluate(ending) == "redundant"
            graph.write_bytes(whole)
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            expect(page.get_by_text("A new version is ready")).to_be_visible()
            assert not any(path.endswith(".wasm") for path in asked)
        page.get_by_role("button", name="Use it now").click()
        expect(page.locator("#known")).to_contain_text("Bean, Pea")
        expect(page.locator("#headline")).to_contain_text("Apple: cedar apple rust")
        choose(page, {"b.png": MILDEW})
        got, wanted = answer(page), other.diagnose(MILDEW)
        assert (got["label"], got["confidence"]) == (wanted.label, pytest.approx(wanted.confidence, abs=0.02))
        page.click("#to-saved")
        expect(page.locator("#plants li")).to_have_count(2)
        assert len(page.evaluate("caches.keys()")) == 1


def test_a_first_visit_that_gets_half_the_model_can_be_tried_again(browser, site, tmp_path):
    (graph,) = shutil.copytree(site, tmp_path / "www").glob("*.tflite")
    graph.write_bytes(graph.read_bytes()[:99])
    with hosting(tmp_path / "www") as (port, _), visit(browser.new_context(), f"http://127.0.0.1:{port}/") as page:
        expect(page.get_by_role("alert")).to_contain_text(f"{graph.name} is damaged")
        shutil.copy(site / graph.name, graph)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#offline")).to_contain_text("Ready to work with no network")
        expect(page.locator("#working")).to_be_hidden()


def test_an_export_with_no_npm_or_the_wrong_runtime_writes_nothing(site, model, tmp_path, monkeypatch):
    monkeypatch.setitem(web_runtime.PACKAGES, "core", "AAAA")
    with pytest.raises(UserError, match="pinned checksum"):
        model.export("web", tmp_path / "site")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=r"install Node\.js"):
        model.export("web", tmp_path / "site")
    assert not list(tmp_path.iterdir())
