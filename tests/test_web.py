import http.client
import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, closing

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from plant_disease.web.limits import MAX_REQUESTS
from tests.helpers import encoded, program


@pytest.fixture(scope="module")
def url():
    with subprocess.Popen(
        program("serve", "--port", 0, without=("tensorflow",)), stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline())[0]
        finally:
            run.kill()


def post(url, content, name="leaf.png", **fields):
    return httpx.post(url, files={"photo": (name, content)}, data=fields, timeout=60)


def start_upload(url, header, value):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=20)
    connection.request("POST", "/diagnose", headers={"content-type": "multipart/form-data; boundary=b", header: value})
    return closing(connection)


def test_diagnose_returns_what_predict_prints(url, field, leaf):
    assert (
        post(f"{url}/diagnose", encoded(leaf), crop="apple").json()
        == field.diagnose(leaf, "apple", name="leaf.png").to_dict()
    )
    assert post(f"{url}/explain", encoded(leaf)).content == field.explain(leaf, name="leaf.png").png()
    assert httpx.get(f"{url}/health").json()["status"] == "ok"
    assert set(httpx.get(f"{url}/openapi.json").json()["paths"]) == {"/diagnose", "/explain", "/health"}
    assert "POST /diagnose" in (docs := httpx.get(f"{url}/docs").text) and "://" not in docs


def test_bad_input_gets_a_4xx_with_the_cause(url, leaf):
    replies = {
        "a.jpg is not an image": post(f"{url}/diagnose", b"words, only words", "a.jpg"),
        "is empty": post(f"{url}/explain", b""),
        "Tomato": post(f"{url}/diagnose", encoded(leaf), crop="rice"),
        "gradcam": post(f"{url}/explain", encoded(leaf), method="lime"),
        "field photo": httpx.post(f"{url}/diagnose", json={}),
    }
    for cause, reply in replies.items():
        assert reply.is_client_error and cause in reply.json()["error"]


def test_a_large_upload_is_refused_before_it_is_read(url):
    with start_upload(url, "content-length", "51000000") as connection:
        assert connection.getresponse().status == 413
    with start_upload(url, "transfer-encoding", "chunked") as connection:
        opening = b'--b\r\ncontent-disposition: form-data; name="photo"; filename="a"\r\n\r\n'
        for part in (opening, *[bytes(10**6)] * 50, bytes(5000)):
            connection.send(b"%x\r\n%s\r\n" % (len(part), part))
        assert connection.getresponse().status == 413


def test_overload_gets_a_503_and_passes(url, leaf):
    def comes_to(status):
        return any(post(f"{url}/diagnose", encoded(leaf)).status_code == status or time.sleep(0.1) for _ in range(50))

    with ExitStack() as stalled:
        for _ in range(MAX_REQUESTS):
            stalled.enter_context(start_upload(url, "content-length", "1000"))
        assert comes_to(503)
        assert httpx.get(f"{url}/health").is_success
    assert comes_to(200)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("size", [(375, 740), (1280, 800)])
def test_the_page(url, field, leaf, tmp_path, size):
    name = "<img src=x onerror=alert(1)>.png"
    with sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": size[0], "height": size[1]}
        )
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        page.get_by_label("Choose photos").set_input_files(
            {"name": name, "mimeType": "image/png", "buffer": encoded(leaf)}
        )
        expect(page.locator(".name")).to_have_text(name)
        page.get_by_label("Crop").select_option("Apple")
        page.get_by_role("button", name="Diagnose").press("Enter")
        expect(page.locator("#headline")).to_have_text(str(field.diagnose(leaf, "apple")), timeout=30_000)
        expect(page.locator("#headline")).to_be_focused()
        expect(page.locator("#top li")).to_have_count(3)
        page.get_by_label("Heat map").fill("20")
        expect(page.locator(".heat")).to_have_css("opacity", "0.2")
        with page.expect_download() as download:
            page.get_by_text("Download the answer").click()
        assert json.loads(download.value.path().read_text())["path"] == name

        page.get_by_text("Frame one leaf").click()
        page.get_by_label("Size").fill("60")
        expect(page.locator("#result")).to_be_hidden()
        page.get_by_role("button", name="Diagnose").click()
        expect(page.locator(".photo")).to_have_js_property("naturalHeight", 448, timeout=30_000)  # The frame is square.
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]

        page.get_by_label("Choose photos").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"no"})
        page.get_by_role("button", name="Diagnose").click()
        expect(page.get_by_role("alert")).to_contain_text("a.jpg is not an image")
    assert not errors and all(address.startswith((url, "data:", "blob:")) for address in requests)
