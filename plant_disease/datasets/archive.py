"""Fetch a public set that its authors publish as one zip file."""

import hashlib
import shutil
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from urllib.request import urlopen
from zipfile import ZipFile

from plant_disease.datasets.public import Archive
from plant_disease.errors import UserError
from plant_disease.files import staged
from plant_disease.progress import log


def unpack(source: Archive, folder: Path) -> None:
    """`folder` appears only when it is whole."""
    log.info(f"Downloading {source.url}.")
    with staged(folder) as partial, TemporaryFile(dir=partial.parent) as file:
        try:
            with urlopen(source.url, timeout=120) as response:
                shutil.copyfileobj(response, file)
        except (OSError, HTTPException) as error:
            raise UserError(f"could not download {source.url}: {error}. Run this again to go on") from error
        file.seek(0)
        if hashlib.file_digest(file, "sha256").hexdigest() != source.sha256:
            raise UserError(f"{source.url} was cut short, or is not the file that its authors published")
        with ZipFile(file) as archive:
            for name in map(PurePosixPath, archive.namelist()):
                if (label := source.classes.get(str(name.parent))) and name.suffix.lower() == ".jpg":
                    (partial / "train" / label).mkdir(parents=True, exist_ok=True)
                    (partial / "train" / label / name.name).write_bytes(archive.read(str(name)))
