import asyncio
import gc
import mimetypes
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi import HTTPException
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from plant_disease import PhotoError
from plant_disease.imaging import decode
from plant_disease.imaging.decode import read
from plant_disease.imaging.limits import LIMITS, Budget, decoding_cost
from plant_disease.web import limits, server
from tests.helpers import ROOT, encoded, texture


def claiming(kind, side, **options):
    """A small file whose header gives another size."""
    content = encoded(Image.new("RGB", (77, 77)), kind, **options)
    if kind == "WEBP":
        return content[:21] + struct.pack("<I", (side - 1) * (1 + 2**14)) + content[25:]
    form = {"JPEG": ">HH", "GIF": "<HH", "BMP": "<II", "AVIF": ">II"}[kind]
    return content.replace(struct.pack(form, 77, 77), struct.pack(form, side, side), 1)


@pytest.mark.parametrize(
    ("kind", "side", "options", "limit"),
    [
        ("WEBP", 7300, {"lossless": True}, "52 megapixels for WebP"),
        ("AVIF", 7300, {}, "52 megapixels for AVIF"),
        ("BMP", 10_500, {}, "110 megapixels for BMP"),
        ("GIF", 10_500, {}, "110 megapixels for GIF"),
        ("JPEG", 10_500, {"progressive": True}, "110 megapixels for progressive JPEG"),
        ("JPEG", 15_900, {}, "250 megapixels for JPEG"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_each_format_has_its_limit(kind, side, options, limit):
    with pytest.raises(PhotoError, match=limit):
        read(claiming(kind, side, **options))


def test_a_baseline_jpeg_with_a_scan_for_each_colour_costs_as_a_progressive_one():
    head, _, rest = claiming("JPEG", 10_500).partition(b"\xff\xda")
    with pytest.raises(PhotoError, match="progressive JPEG"):
        read(head + b"\xff\xda\0\x08\x01\x01\0\0\x3f\0" + rest[12:])


def test_what_cameras_save_is_within_the_limits_that_the_docs_give():
    phone, medium_format = (16320, 12240), (11648, 8736)
    for kind, size in {"JPEG": phone, "HEIC": phone, "deep-colour HEIC": medium_format, "TIFF": medium_format}.items():
        assert decoding_cost(size, kind, "a") < 1.6e9
    rows = [line.split("|") for line in (ROOT / "docs/diagnosing.md").read_text().splitlines() if line.startswith("|")]
    for kind, limit in LIMITS.items():
        assert any(kind in row[1] and row[2].strip() == str(limit.megapixels) for row in rows), kind


@given(st.sampled_from(["RGB", "RGBA", "P", "LA", "I;16", "I", "CMYK"]), st.integers(101, 300), st.integers(1, 8))
def test_a_large_photo_is_reduced_to_what_it_would_be_whole(mode, height, orientation):
    image = texture(height, (60, 150, 50)).resize((100, height))
    if mode[0] == "I":  # Black at the top, where a strip's own values would pass for 8 bits.
        values = np.asarray(image.convert("L")).astype("uint16") * 257
        values[:140] = 200
        image = Image.fromarray(values)
    image = image.convert(mode)
    if "A" in mode:
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    whole = read(image).reduce(2)
    image.getexif()[0x0112] = orientation
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decode, "KEPT_PIXELS", 10_000)
        expected = whole.transpose(decode.UPRIGHT[orientation]) if orientation > 1 else whole
        assert abs(np.asarray(read(image), int) - expected).max() <= 1  # CMYK is rounded once more.


@given(st.lists(st.integers(0, 150), min_size=2, max_size=12))
def test_threads_never_share_more_than_the_budget(costs):
    budget, running, pause = Budget(100), [], threading.Event()

    def work(cost):
        with budget.share(cost):
            running.append(min(cost, 100))
            pause.wait(0.001)
            total = sum(running)
            running.remove(min(cost, 100))
        return total

    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(work, costs)) <= 100
    assert budget.free == 100


def test_pixels_are_loaded_within_the_budget_and_an_error_keeps_none(leaf, monkeypatch):
    budget, free, load = Budget(10**9), [], PngImagePlugin.PngImageFile.load_prepare
    monkeypatch.setattr(decode, "MEMORY", budget)
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load_prepare", lambda im: (free.append(budget.free), load(im)))
    with pytest.raises(PhotoError) as kept:
        read(encoded(leaf.resize((411, 311)))[:-900])
    assert free[0] <= budget.total - 4 * 411 * 311 and budget.free == budget.total
    gc.collect()
    assert kept and not [
        one for one in gc.get_objects() if type(one) is PngImagePlugin.PngImageFile and one.width == 411
    ]


SERVING = """
import concurrent.futures, re, sys, plant_disease.imaging.decode as decode
def megabytes(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1000
before, pool = megabytes("VmRSS"), concurrent.futures.ThreadPoolExecutor(1)
kept = [pool.submit(lambda: decode.squash(decode.read(sys.argv[1]), 224)).result() for _ in range(3)]
print(megabytes("VmHWM") - before, megabytes("VmRSS") - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")
def test_a_large_photo_is_held_once_and_its_memory_given_back(tmp_path):
    Image.new("RGBA", (7000, 7000), (0, 99, 0, 200)).save(tmp_path / "a.png", compress_level=1)  # 196 MB decoded.
    peak, after = map(int, subprocess.check_output([sys.executable, "-c", SERVING, tmp_path / "a.png"]).split())
    assert peak < 350 and after < 100


@pytest.mark.parametrize(
    ("chunk", "pause", "cause"),
    [(1, 20, "too slow"), (10**6, 31, "stalled"), (200_000, 20, "too slow"), (2 * 10**6, 20, None)],
)
def test_an_upload_has_an_overall_deadline(chunk, pause, cause):
    """The loop's clock is the test's own: each chunk moves it on by `pause` seconds."""
    now, received = [0.0], []

    async def receive():
        now[0] += pause
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        received.append(chunk)
        return {"body": bytes(chunk), "more_body": sum(received) < limits.MAX_UPLOAD}

    async def app(scope, receive, send):
        while (await receive())["more_body"]:
            assert now[0] <= limits.UPLOAD_SECONDS and (chunk > 1 or now[0] < 60)

    async def upload():
        asyncio.get_running_loop().time = lambda: now[0]
        await guard({"method": "POST", "headers": []}, receive, None)

    guard = limits.Limits(app)
    if cause:
        with pytest.raises(HTTPException, match=f"408.*{cause}"):
            asyncio.run(upload())
    else:
        asyncio.run(upload())
    assert guard.uploads == 0


def test_the_pages_files_keep_their_types_whatever_the_registry_says(monkeypatch):
    served = {}

    def run(_, listeners):
        listeners[0].close()
        served.update({name: mimetypes.guess_type(name)[0] for name in ("page.js", "page.css", "index.html")})

    mimetypes.init()
    for ending in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    monkeypatch.setattr(server.uvicorn.Server, "run", run)
    server.run(None, "127.0.0.1", 0)
    assert served == {"page.js": "text/javascript", "page.css": "text/css", "index.html": "text/html"}
