import gzip
import hashlib
import shutil
import subprocess
import threading
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.datasets import download, remote
from plant_disease.datasets.archive import unpack
from plant_disease.datasets.public import PUBLIC
from plant_disease.datasets.scan import scan

FILES = {
    "raw/color/Ok/é 1.jpg": b"one\n\0",
    "raw/color/Ok/twin.jpg": b"one\n\0",
    "raw/color/Rust/CON.jpg": b"two",
    "raw/color/Rust/a?x=1.jpg": b"three",
    "raw/color/Rust/a_x=1.JPG": b"four",
    "leaf-map.json": b"{}",
}
UNWANTED = {"raw/grey/1.jpg": b"grey photo", "raw/color/.DS_Store": b"clutter"}
NOW = 1_800_000_000


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A git host on this machine. `fault` may answer for it, and waiting only moves its clock."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    state = SimpleNamespace(now=NOW, wanted=[], requests=0, fault=lambda: None, cut=False)

    def git(*arguments, data=b""):
        settings = "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true"
        store = f"--git-dir={tmp_path / 'theirs'}"
        return subprocess.run(["git", store, *settings, *arguments], input=data, capture_output=True, check=True).stdout

    class Host(BaseHTTPRequestHandler):
        def answer(self):
            asked = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked = gzip.decompress(asked) if self.headers.get("Content-Encoding") else asked
            state.requests += 1
            status, headers = state.fault() or (200, {})
            body = b""
            if status == 200:
                state.wanted += [line[:40].decode() for line in asked.split(b"want ")[1:]]
                options = [] if asked else ["--advertise-refs"]
                body = git("upload-pack", "--stateless-rpc", *options, tmp_path / "theirs", data=asked)
                headers = {"Content-Type": f"application/x-git-upload-pack-{'result' if asked else 'advertisement'}"}
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            if state.cut and b"PACK" in body:
                state.cut, body = False, body[:-30]
            self.wfile.write(body)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    monkeypatch.setenv("GIT_PROTOCOL", "version=2")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    git("init", "--bare")
    changes = b"".join(
        b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(body), body)
        for path, body in (FILES | UNWANTED).items()
    )
    git("fast-import", data=b"commit refs/heads/master\ncommitter a <a@b> 0 +0000\ndata 0\n" + changes)
    state.name = lambda path: git("rev-parse", f"master{path and ':'}{path}").decode().strip()
    monkeypatch.setattr(remote, "time", lambda: state.now)
    monkeypatch.setattr(remote, "sleep", lambda seconds: setattr(state, "now", state.now + seconds))
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{running.server_port}/set"
        state.source = replace(PUBLIC["plantvillage"].home, url=url, commit=state.name(""), batch=2)
        yield state
        running.shutdown()


def is_whole(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    distinct = len({path.name.lower() for path in files}) == len(FILES)
    return distinct and sorted(path.read_bytes() for path in files) == sorted(FILES.values())


def test_only_the_wanted_files_come_and_in_few_requests(server, tmp_path):
    download.download(replace(server.source, batch=100), tmp_path / "set")
    assert is_whole(tmp_path / "set") and server.requests <= 6
    assert all((tmp_path / "set" / name).is_file() for name in ("leaf-map.json", "Ok/é 1.jpg", "Rust/_CON.jpg"))
    assert set(server.wanted) == set(map(server.name, ["", *FILES]))


@pytest.mark.parametrize(("status", "wait"), [(429, "600"), (403, "600"), (503, formatdate(NOW + 600, usegmt=True))])
def test_a_throttled_download_waits_as_long_as_it_is_asked(server, tmp_path, status, wait):
    refused = []

    def throttle():
        if len(server.wanted) > 1 and server.now < NOW + 600:
            refused.append(server.now)
            return status, {"Retry-After": wait}

    server.fault = throttle
    download.download(server.source, tmp_path / "set")
    assert is_whole(tmp_path / "set") and refused == [NOW] and server.now == NOW + 600


def test_a_wait_of_hours_is_left_to_the_user(server, tmp_path):
    server.fault = lambda: (429, {"Retry-After": "7200"})
    with pytest.raises(UserError, match="wait of 120 minutes"):
        download.download(server.source, tmp_path / "set")
    assert server.requests == 1


def test_a_cut_connection_is_tried_again(server, tmp_path):
    server.cut = True
    download.download(server.source, tmp_path / "set")
    assert is_whole(tmp_path / "set") and server.now == NOW + remote.PAUSES[0]


def test_a_broken_download_goes_on_where_it_stopped(server, tmp_path):
    server.fault = lambda: (500, {}) if len(server.wanted) > 2 else None
    with pytest.raises(UserError, match=r"500.*Run this again"):
        download.download(server.source, tmp_path / "set")
    assert not (tmp_path / "set").exists()
    server.fault = lambda: None
    download.download(server.source, tmp_path / "set")
    assert is_whole(tmp_path / "set")
    assert all(server.wanted.count(server.name(path)) == 1 for path in FILES)


def test_a_missing_folder_or_git_is_named(server, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="holds no train"):
        download.download(replace(server.source, paths={"train": "train"}), tmp_path / "set")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="needs git"):
        download.download(server.source, tmp_path / "set")


@given(st.text(max_size=200) | st.sampled_from(["aux.jpg", "..", "a. "]))
def test_windows_accepts_every_name(name):
    safe = download.windows_name(name)
    assert safe and safe[-1] not in " ." and not set(safe) & set('<>:"/\\|?*\n') and safe.split(".")[0] != "aux"


def test_an_archive_gives_its_training_photos_under_our_labels(tmp_path):
    with ZipFile(packed := tmp_path / "beans.zip", "w") as archive:
        for name in ("train/bean_rust/1.jpg", "train/healthy/2.JPG", "train/healthy/notes.txt", "test/healthy/3.jpg"):
            archive.writestr(name, name)
    source = replace(PUBLIC["ibean"].home, url=packed.as_uri())
    with pytest.raises(UserError, match="not the file that its authors published"):
        unpack(source, tmp_path / "data/ibean")
    with pytest.raises(UserError, match="could not download"):
        unpack(replace(source, url=f"{source.url}.gone"), tmp_path / "data/ibean")
    assert not list((tmp_path / "data").iterdir())
    unpack(replace(source, sha256=hashlib.sha256(packed.read_bytes()).hexdigest()), tmp_path / "data/ibean")
    photos = scan([tmp_path / "data"])
    assert sorted(photos.label) == ["Bean___Rust", "Bean___healthy"] and set(photos.split) == {"train"}
