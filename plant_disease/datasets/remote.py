"""Read chosen files of a git repository without cloning the rest. Git checks each against its checksum."""

import io
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep, time

from plant_disease.errors import UserError
from plant_disease.progress import log

PAUSES = (1.0, 5.0, 30.0, 90.0)  # Seconds before each further try, unless the server asks for more.
LONGEST_WAIT = 3600
SETTINGS = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",  # Give up on a connection that is silent
    "GIT_HTTP_LOW_SPEED_TIME": "120",  # for this many seconds.
    "GIT_TRACE_CURL_NO_DATA": "1",
}
TRACE = "headers.txt"  # Git shows a response's headers only in its trace.
AGAIN = "Run this again to go on; what is there is kept"


def git(store: Path, *arguments: str, lines: list[str] | None = None) -> bytes:
    done = subprocess.run(
        ["git", f"--git-dir={store}", "-c", "maintenance.auto=false", "-c", "gc.auto=0", *arguments],
        input="".join(f"{line}\n" for line in lines or ()).encode(),
        capture_output=True,
        env=os.environ | SETTINGS | {"GIT_TRACE_CURL": str(store / TRACE)},
    )
    if done.returncode:
        raise UserError(" ".join(done.stderr.decode(errors="replace").split()))
    return done.stdout


def asked_wait(headers: str) -> float:
    """The seconds of the last Retry-After, which is a number or a date."""
    value = ["", *re.findall(r"(?i)Recv header: retry-after:(.*)", headers)][-1].strip()
    return int(value) if value.isdecimal() else mktime_tz(date) - time() if (date := parsedate_tz(value)) else 0


@contextmanager
def fetched(url: str, objects: list[str], *options: str) -> Iterator[Path]:
    """A temporary repository that holds `objects`. Each try has its own, so none meets another's locks."""
    if not shutil.which("git"):
        raise UserError("downloading needs git; install it from git-scm.com or with your package manager")
    for pause in (*PAUSES, None):
        with TemporaryDirectory(prefix="plant-disease-") as name:
            store = Path(name)
            git(store, "init", "--bare")
            git(store, "remote", "add", "origin", url)
            (store / TRACE).touch()
            try:
                git(store, "fetch", "origin", "--no-tags", "--filter=blob:none", *options, "--stdin", lines=objects)
            except UserError as error:
                cause, wait = str(error), asked_wait((store / TRACE).read_text(errors="replace"))
            else:
                yield store
                return
        if wait > LONGEST_WAIT:
            raise UserError(f"{url} asks for a wait of {wait / 60:,.0f} minutes. {AGAIN}")
        if pause is None or ("Could not resolve host" in cause and pause > PAUSES[0]):  # No network: do not wait on.
            raise UserError(f"could not download {url}: {cause}. {AGAIN}")
        why = "The server is busy" if wait > 0 else "The download broke off"
        log.info(f"{why}; trying again in {max(wait, pause):.0f} s.")
        sleep(max(wait, pause))


def files(url: str, commit: str, paths: list[str]) -> list[tuple[str, str]]:
    """The path of each file under `paths`, and git's name for its content."""
    with fetched(url, [commit], "--depth=1") as store:
        listed = git(store, "ls-tree", "-r", "-z", commit, "--", *paths).decode(errors="replace")
    return [(path, blob) for blob, path in re.findall(r"\d+ blob (\w+)\t([^\0]*)\0", listed)]


def contents(url: str, blobs: list[str]) -> Iterator[bytes]:
    with fetched(url, sorted(set(blobs))) as store:
        stream = io.BytesIO(git(store, "cat-file", "--batch=%(objectsize)", lines=blobs))
    for _ in blobs:
        yield stream.read(int(stream.readline()) + 1)[:-1]
