import html
import http.client
import json
import re
import subprocess
import time
from contextlib import ExitStack, closing

import httpx
import pytest

from plant_disease.web.limits import MAX_REQUESTS
from plant_disease.web.schema import Answer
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


def test_the_docs_have_every_field_and_an_example_of_each_answer(url, leaf):
    docs = httpx.get(f"{url}/docs").text
    examples = [json.loads(html.unescape(text)) for text in re.findall(r"<pre>(.*?)</pre>", docs, re.S)]
    assert {one.get("verdict") for one in examples} == {"diagnosed", "unsure", "not_a_leaf", "error", None}
    assert all(Answer(**one) for one in examples if "label" in one)
    dark = ("photo", encoded(leaf.point(lambda level: level // 20)))
    real = [httpx.post(f"{url}/diagnose", files=[dark, dark]), httpx.get(f"{url}/health"), post(f"{url}/explain", b"")]
    names = {name for reply in real for name in reply.json()}
    assert names == {name for one in examples for name in one}
    assert all(f"<li><code>{name}</code>" in docs for name in (*names, "probability", "photo", "method"))
    assert all(
        reply.json() in examples for reply in (post(f"{url}/diagnose", b"", "a.jpg"), httpx.post(f"{url}/diagnose"))
    )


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
