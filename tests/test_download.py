import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.datasets import download

FILES = {"Rust/a?x=1.jpg": b"one", "Rust/a_x=1.JPG": b"two", "Rust/CON.jpg": b"three", "Ok/../../z.jpg": b"four"}


def git_name(body):
    return hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()


@pytest.fixture
def server(monkeypatch):
    asked, broken = [], set()

    class Repository(BaseHTTPRequestHandler):
        def do_GET(self):
            name = unquote(self.path).partition("/master/train/")[2]
            asked.append(name)
            folder = unquote(self.path).partition("master:train")[2].partition("?")[0].strip("/")
            tree = [
                {"path": path.removeprefix(f"{folder}/"), "type": "blob", "sha": git_name(body)}
                for path, body in FILES.items()
                if path.startswith(f"{folder}/")
            ]
            listing = {
                "tree": tree or [{"path": top, "type": "tree"} for top in ("Rust", "Ok")],
                "truncated": not folder,
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(FILES[name][: 1 if name in broken else None] if name else json.dumps(listing).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        for name in ("API", "RAW"):
            monkeypatch.setattr(download, name, f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setattr(download, "PAUSES", (0,))
        yield asked, broken
        running.shutdown()


def test_a_broken_download_goes_on_where_it_stopped(server, tmp_path):
    asked, broken = server
    source, folder = download.Source("owner/set", {"train": "train"}), tmp_path / "set"
    broken.add("Ok/../../z.jpg")
    with pytest.raises(UserError, match="checksum"):
        download.download(source, folder)
    assert not folder.exists()
    broken.clear()
    asked.clear()
    download.download(source, folder)
    assert list(filter(None, asked)) == ["Ok/../../z.jpg"]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sorted(path.read_bytes() for path in files) == sorted(FILES.values())
    assert len({path.name.lower() for path in files}) == 4 and all(path.is_relative_to(folder) for path in files)


@given(st.text(max_size=200) | st.sampled_from(["aux.jpg", "..", "a. "]))
def test_windows_accepts_every_name(name):
    safe = download.windows_name(name)
    assert safe and safe[-1] not in " ." and not set(safe) & set('<>:"/\\|?*\n') and safe.split(".")[0] != "aux"
