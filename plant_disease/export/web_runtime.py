"""LiteRT.js, from npm at a pinned version."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from plant_disease.errors import UserError

VERSION = "2.5.3"
PACKAGES = {  # Of @litertjs, each with the SHA-512 that `npm view` gives as dist.integrity.
    "core": "PlGmbMOq9WitX7FO0jhbdJw9GthatsyuCQXjTt/wJZo0FLaw48q4tz8IwqgqCIkviYGr9OFDL1kCnN4nzWoyJQ==",
    "wasm-utils": "4fJiw6tBQnIs+0jH/OQ16nYOiSl8/+zZnn5h2ul8aTKHi05sVqZW580Tmk78pC2kT39A9OYBVdFawteZ/sI1kQ==",
}
BUILD = "litert_wasm_compat_internal"  # The others need threads, and so special headers, or relaxed SIMD.
FOLDER = f"litert-{VERSION}"
NAMES = {"module": f"{FOLDER}/core.js", "loader": f"{FOLDER}/{BUILD}.js", "wasm": f"{FOLDER}/{BUILD}.wasm"}
NOTICE = f"""LiteRT.js {VERSION} (@litertjs/core and @litertjs/wasm-utils), copyright Google LLC.
Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
In core.js, the import of wasm-utils was changed to a relative address.
"""
SECONDS = 600


def pack(folder: str) -> None:
    """npm keeps what it fetches, so a second export needs no network. Packing runs no code from the packages."""
    if not (npm := shutil.which("npm")):
        raise UserError("a web export gets its runtime with npm; install Node.js, which includes it")
    call = [npm, "pack", "--prefer-offline", "--loglevel=error", *(f"@litertjs/{name}@{VERSION}" for name in PACKAGES)]
    try:
        done = subprocess.run(call, cwd=folder, capture_output=True, text=True, errors="replace", timeout=SECONDS)
    except subprocess.TimeoutExpired as error:
        raise UserError(f"npm did not fetch LiteRT.js {VERSION} in {SECONDS} seconds") from error
    if done.returncode:
        raise UserError(f"npm could not fetch LiteRT.js {VERSION}: {' '.join(done.stderr.split())[:300]}")


def runtime_files() -> dict[str, bytes]:
    """By their addresses in the site."""
    with TemporaryDirectory() as folder:
        pack(folder)
        for name, checksum in PACKAGES.items():
            packed = Path(folder, f"litertjs-{name}-{VERSION}.tgz")
            if hashlib.sha512(packed.read_bytes()).digest() != base64.b64decode(checksum):
                raise UserError(f"npm gave a @litertjs/{name} {VERSION} that does not match its pinned checksum")
            with tarfile.open(packed) as archive:
                archive.extractall(Path(folder, name), filter="data")
        core, utilities = (Path(folder, name, "package") for name in PACKAGES)
        module = (core / "dist/index.js").read_bytes()
        return {
            NAMES["module"]: module.replace(b'from "@litertjs/wasm-utils"', b'from "./wasm-utils.js"'),
            NAMES["loader"]: (core / f"wasm/{BUILD}.js").read_bytes(),
            NAMES["wasm"]: (core / f"wasm/{BUILD}.wasm").read_bytes(),
            f"{FOLDER}/wasm-utils.js": (utilities / "dist/index.js").read_bytes(),
            f"{FOLDER}/NOTICE.txt": NOTICE.encode(),
        }
