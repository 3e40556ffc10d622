"""The exported site in Chromium: its first load, its time to an answer, and its agreement with `predict`.

    make web

Cost: 2 to 3 minutes on two cores. Needs chromium and npm on PATH.
Expected: under 20 MB; under 0.5 s, and 2 s with the CPU slowed; the same answer for 98% of the photos.
"""

import base64
import gzip
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageChops
from playwright.sync_api import Page, expect, sync_playwright

from experiments.common.browser import hosting, phone
from experiments.common.results import Row, method, share
from experiments.common.setting import Setting, run
from plant_disease import Model
from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.observation import Observation
from plant_disease.diagnosis.result import Diagnosis
from plant_disease.export.web_runtime import NAMES, VERSION
from plant_disease.imaging.decode import UPRIGHT, read
from plant_disease.labels.label import Label
from plant_disease.parallel import ordered_map

MODEL: str | Path = "field"
RIVAL: str | None = "onnxruntime-web@1.31.1"
PHOTOS, TIMED, SETS, LARGE, GRAIN = 200, 10, 300, (4032, 3024), 12
LOAD, TIME, AGREEMENT, SEVERAL, RUNTIMES = (
    "First load",
    "Time to an answer",
    "Agreement with predict",
    "Several photos",
    "Runtimes",
)
KINDS = ("as stored",) * 5 + ("12 megapixels",) * 2 + ("12 megapixels, turned",) * 2 + ("odd sizes, turned",)

# From the choice of a file to the frame after its answer is drawn.
WATCH = """() => { window.answered = new Promise((done) => {
  const result = document.getElementById("result");
  document.addEventListener("change", () => {
    const start = performance.now(), watcher = new MutationObserver(() => {
      if (result.hidden) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
    });
    watcher.observe(result, { attributes: true });
  }, { capture: true, once: true });
}) }"""
SAVED = """async () => {
  const store = await import(new URL("static/store.js", location));
  let plant;
  while (!(plant = await store.get(Number(location.hash.slice(1))))) await new Promise((done) => setTimeout(done, 5));
  return [plant.answer, new Uint8Array(await plant.photos[0].file.arrayBuffer()).toBase64()];
}"""
PLAIN = """async ([name, size]) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: size, height: size });
  canvas.getContext("2d").drawImage(await createImageBitmap(await (await fetch(name)).blob()), 0, 0, size, size);
  return canvas.toDataURL().split(",")[1];
}"""
TOGETHER = """async (sets) => {
  const { together } = await import(new URL("static/together.js", location));
  const about = await (await fetch("model.json")).json();
  return sets.map((each) => together(each, about).answer);
}"""
PASSES = """async ([files, size]) => {
  const runtime = await import(files.module);
  const pixels = new Uint8Array(3 * size * size).fill(99), shape = [1, size, size, 3];
  if (files.loader) await runtime.loadLiteRt(files.loader);
  const model = await (files.loader
    ? runtime.loadAndCompile(files.graph, { accelerator: "wasm" })
    : runtime.InferenceSession.create(files.graph));
  const times = [];
  for (let i = 0; i < 20; i++) {
    const start = performance.now();
    await model.run({ rgb: new runtime.Tensor(pixels, shape) });
    times.push(performance.now() - start);
  }
  return times;
}"""


class Case(NamedTuple):
    path: Path
    kind: str
    label: str
    crop: str | None


def write_cases(photos: Photos, model: Model, folder: Path, rng: np.random.Generator) -> list[Case]:
    """Stored photos may be small, so the enlarged ones get grain like a sensor's, which a plain downscale aliases."""
    rows = [row for row in zip(photos.path, photos.label, photos.split, strict=True) if row[2] in ("val", "test")]
    noise = Image.fromarray(rng.normal(128, GRAIN, LARGE[::-1]).clip(0, 255).astype(np.uint8)).convert("RGB")
    picked = np.resize(rng.permutation(len(rows)), PHOTOS)

    def write(i: int) -> Case:
        (source, label, _), kind = rows[picked[i]], KINDS[i % len(KINDS)]
        crop = Label.of(label).crop if i // len(KINDS) % 2 and Label.of(label).crop in model.crops else None
        if kind == KINDS[0]:
            return Case(Path(shutil.copy(source, folder / f"{i}{Path(source).suffix}")), kind, label, crop)
        size = (LARGE[0] // 3 + 3 * i, LARGE[1] // 3 + i) if kind == KINDS[-1] else LARGE
        photo = ImageChops.add(read(source).resize(size, Image.Resampling.BILINEAR), noise.crop((0, 0, *size)), 1, -128)
        exif = Image.Exif()
        if "turned" in kind:  # Stored so that the tag puts it upright; 6 and 8 undo each other.
            exif[ExifTags.Base.Orientation] = tag = 2 + i % 7
            photo = photo.transpose(UPRIGHT[{6: 8, 8: 6}.get(tag, tag)])
        photo.save(folder / f"{i}.jpg", quality=85, exif=exif)
        return Case(folder / f"{i}.jpg", kind, label, crop)

    return list(ordered_map(write, range(PHOTOS)))


def packed_mb(*paths: Path) -> float:
    return sum(len(gzip.compress(path.read_bytes(), 6)) for path in paths) / 1e6


def ask(page: Page, case: Case) -> tuple[float, dict[str, Any], bytes]:
    """The seconds, the answer, and the saved copy of the photo."""
    page.select_option("#crop", case.crop or "")
    page.evaluate(WATCH)
    page.set_input_files("#files", case.path)
    seconds, (answer, copy) = page.evaluate("answered"), page.evaluate(SAVED)
    return seconds, answer, base64.b64decode(copy)


def timings(page: Page, cases: list[Case]) -> Iterator[Row]:
    large, session = [case for case in cases if case.kind.startswith(KINDS[5])], page.context.new_cdp_session(page)
    for name, rate in (("as it is", 1), ("CPU slowed four times", 4)):
        session.send("Emulation.setCPUThrottlingRate", {"rate": rate})
        seconds = [ask(page, case)[0] for case in large[:TIMED]]
        figures = {"median seconds": median(seconds), "the first": seconds[0], "the slowest": max(seconds)}
        yield from (Row(TIME, name, column, value, photos=len(seconds)) for column, value in figures.items())
    session.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    megabytes = median(case.path.stat().st_size for case in large) / 1e6
    yield method(
        TIME,
        f"From choosing a 12-megapixel JPEG of {megabytes:.1f} MB to its answer on the screen, with the page open. "
        "Chromium's slowing reaches the page's thread, which runs the model, but not the thread that decodes. "
        f"The machine's load average was {os.getloadavg()[0]:.1f}.",
    )


def agreeing(name: str, pairs: list[tuple[dict[str, Any], Diagnosis]]) -> Iterator[Row]:
    same = [(got["label"], got["verdict"]) == (wanted.label, wanted.verdict) for got, wanted in pairs]
    gaps = [abs(got["confidence"] - wanted.confidence) for got, wanted in pairs]
    yield share(AGREEMENT, name, "same label and verdict", same)
    yield Row(AGREEMENT, name, "mean gap in confidence, points", 100 * float(np.mean(gaps)), photos=len(pairs))


def several(
    page: Page, model: Model, cases: list[Case], seen: list[Observation], rng: np.random.Generator
) -> Iterator[Row]:
    """The two ways to join photos, from the same single answers."""
    labels = np.array([case.label for case in cases])
    sets = [
        rng.permutation(np.flatnonzero(labels == label))[: 2 + i % 2]
        for i, label in enumerate(rng.choice(labels, SETS))
    ]
    sets = [one for one in sets if len(one) > 1]
    joint = [model.diagnosis_of([seen[i] for i in one], None, 3) for one in sets]
    alone = [[own.to_dict() for own in found.photos] for found in joint]
    ways = {
        "the first photo alone": [each[0] for each in alone],
        "predict --together, and serve": [found.to_dict() for found in joint],
        "the exported site": page.evaluate(TOGETHER, alone),
    }
    for name, answers in ways.items():
        diagnosed = np.array([one["verdict"] == "diagnosed" for one in answers])
        right = np.array([one["label"] for one in answers]) == labels[[one[0] for one in sets]]
        yield share(SEVERAL, name, "diagnosed rightly", diagnosed & right)
        yield share(SEVERAL, name, "diagnosed wrongly", diagnosed & ~right)
    yield method(
        SEVERAL,
        "Sets of two or three of these photos with one label, though not of one plant. "
        "Photos recur, so the intervals are too narrow.",
    )


def runtimes(page: Page, model: Model, folder: Path) -> Iterator[Row]:
    model.export("onnx", folder / "model.onnx")
    subprocess.run(
        ["npm", "pack", "--prefer-offline", "--silent", str(RIVAL)], cwd=folder, check=True, capture_output=True
    )
    shutil.unpack_archive(next(folder.glob("*.tgz")), folder, filter="data")
    ours = {
        key: f"leaves/{name}" for key, name in (NAMES | {"graph": next(folder.glob("leaves/*.tflite")).name}).items()
    }
    rival = {
        "module": "package/dist/ort.wasm.bundle.min.mjs",
        "wasm": "package/dist/ort-wasm-simd-threaded.wasm",
        "graph": "model.onnx",
    }
    home = page.url.split("leaves/")[0]
    for name, files in ((f"LiteRT.js {VERSION}, fp16", ours), (f"{RIVAL}, float32", rival)):
        page.goto(home)
        times = page.evaluate(PASSES, [{key: home + path for key, path in files.items()}, model.card.size])
        yield Row(RUNTIMES, name, "median ms a pass", median(times))
        yield Row(RUNTIMES, name, "runtime MB", packed_mb(*(folder / files[key] for key in files.keys() - {"graph"})))
        yield Row(RUNTIMES, name, "model MB", packed_mb(folder / files["graph"]))
    yield method(RUNTIMES, "The same graph on one thread, since more need special headers. Sizes are after gzip.")


def web(setting: Setting, photos: Photos) -> Iterator[Row]:
    model, exact, rng = Model(MODEL), Model(MODEL, exact=True), np.random.default_rng(setting.seed)
    with (
        tempfile.TemporaryDirectory() as name,
        hosting(folder := Path(name)) as (port, asked),
        sync_playwright() as tools,
    ):
        model.export("web", folder / "leaves")
        cases = write_cases(photos, model, folder, rng)
        seen, in_float = (list(ordered_map(one.observe, [case.path for case in cases])) for one in (model, exact))
        with phone(tools, folder / "profile") as context:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{port}/leaves/")
            expect(page.locator("#offline")).to_contain_text("Ready to work with no network", timeout=120_000)
            fetched = [folder / (path[1:] + "index.html" * path.endswith("/")) for path in asked]
            yield Row(LOAD, "all that is fetched", "MB with gzip", packed_mb(*fetched))
            yield Row(LOAD, "all that is fetched", "MB without", sum(path.stat().st_size for path in fetched) / 1e6)
            yield method(
                LOAD, "Every request until the page is ready to work offline, from a host that allows no caching."
            )
            yield from timings(page, cases)

            pairs, floats, copies, plain = [], [], [], []
            for case, own, own_in_float in zip(cases, seen, in_float, strict=True):
                (_, got, copy), wanted = ask(page, case), model.diagnosis_of([own], case.crop, 3)
                pairs.append((got, wanted))
                floats.append((got, exact.diagnosis_of([own_in_float], case.crop, 3)))
                if case.kind != KINDS[0]:
                    copies.append((model.diagnose(copy, case.crop).to_dict(), wanted))
                if case.kind == KINDS[5]:
                    square = base64.b64decode(page.evaluate(PLAIN, [f"../{case.path.name}", model.card.size]))
                    plain.append((model.diagnose(square, case.crop).to_dict(), wanted))
            yield from agreeing("all photos", pairs)
            for kind in dict.fromkeys(KINDS):
                yield from agreeing(kind, [pair for pair, case in zip(pairs, cases, strict=True) if case.kind == kind])
            yield from agreeing("all photos, against predict --exact", floats)
            yield from agreeing("the small copy that is saved, or sent to serve", copies)
            yield from agreeing("control: 12 megapixels in one plain drawImage", plain)
            yield method(
                AGREEMENT,
                f"Held-out PlantDoc photos chosen in the page, half with their crop named. Half are enlarged, given "
                f"grain of {GRAIN} levels and saved as JPEG; the turned ones have EXIF orientations 2 to 8.",
            )
            yield from several(page, model, cases, seen, rng)
            if RIVAL:
                yield from runtimes(page, model, folder)


def main() -> None:
    run("web", web, lambda setting: [setting.unseen("plantdoc", "field")])


if __name__ == "__main__":
    main()
