"""Timing whole processes, and loading a server of our own."""

import http.client
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from plant_disease.errors import UserError

OURS = ("-m", "plant_disease")
# A child's peak memory starts from its parent's, so a bare interpreter stands between.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ,
                       file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
_, status, usage = os.wait4(child, 0)
print([time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)])
sys.exit(bool(status))"""


def timed(*arguments: object, repeats: int = 1) -> tuple[float, float]:
    """The median seconds and the peak MB of `python ARGUMENTS`."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *map(str, arguments)], capture_output=True, text=True
        )
        if done.returncode:
            raise UserError(f"{arguments} failed: {done.stderr[-500:]}")
        runs.append(json.loads(done.stdout))
    return median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


@contextmanager
def serving(model: object) -> Iterator[tuple[int, int]]:
    """The port and process id of a server on this machine's loopback address."""
    call = [sys.executable, *OURS, "serve", "--port", "0", "--model", str(model)]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield int(re.findall(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[0]), server.pid
        finally:
            server.kill()


def post_all(port: int, route: str, photos: Sequence[bytes], clients: int) -> tuple[float, Counter[int]]:
    """Seconds, and the count of each status."""
    opening = b'--cut-here\r\ncontent-disposition: form-data; name="photo"; filename="leaf.jpg"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=cut-here"}

    def client(number: int) -> Counter[int]:
        statuses: Counter[int] = Counter()
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for photo in photos[number::clients]:
                connection.request("POST", route, opening + photo + b"\r\n--cut-here--\r\n", headers)
                with connection.getresponse() as response:
                    response.read()
                    statuses[response.status] += 1
        return statuses

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        statuses = sum(threads.map(client, range(clients)), Counter[int]())
    return time.perf_counter() - start, statuses


def resident_mb(process: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024
