"""Fetch the public sets from their authors. A repository comes in batches, so that a restart loses one at most."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath

from plant_disease.datasets import remote
from plant_disease.datasets.archive import unpack
from plant_disease.datasets.public import Repository, downloadable
from plant_disease.errors import UserError
from plant_disease.files import staged
from plant_disease.progress import log, track


def windows_name(name: str) -> str:
    """A name that Windows accepts, that cannot leave its folder, and that no one takes for a hidden file."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(" .") or "_"
    name = f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name
    return name if len(name) <= 120 else f"{name[:100]}_{name[-10:]}"


def listing(source: Repository) -> list[tuple[Path, str]]:
    """Each file's path here, and git's name for its content. Paths that would collide here get part of that name."""
    files = {PurePosixPath(path): blob for path, blob in remote.files(source.url, source.commit, list(source.paths))}
    found: list[tuple[Path, str]] = []
    for theirs, ours in source.paths.items():
        if not (inside := [path for path in files if path.is_relative_to(theirs) and not path.name.startswith(".")]):
            raise UserError(f"{source.url} holds no {theirs}")
        found += [(Path(ours, *map(windows_name, path.relative_to(theirs).parts)), files[path]) for path in inside]
    uses = Counter(str(path).casefold() for path, _ in found)
    return [
        (path.with_stem(f"{path.stem}_{blob[:8]}") if uses[str(path).casefold()] > 1 else path, blob)
        for path, blob in found
    ]


def download(source: Repository, folder: Path) -> None:
    """`folder` appears only when it is whole, so nothing trains on half a data set."""
    partial = folder.with_name(f".{folder.name}-partial")
    missing = [(partial / path, blob) for path, blob in listing(source) if not (partial / path).exists()]
    log.info(f"Downloading {len(missing):,} files of {source.url}.")
    contents = (
        content
        for start in range(0, len(missing), source.batch)
        for content in remote.contents(source.url, [blob for _, blob in missing[start : start + source.batch]])
    )
    for (path, _), content in zip(missing, track(contents, folder.name, len(missing)), strict=True):
        with staged(path) as target:
            target.write_bytes(content)
    partial.rename(folder)


def download_all(folder: Path) -> None:
    for name, source in downloadable().items():
        if (folder / name).exists():
            log.info(f"{folder / name} is already there.")
        elif isinstance(source, Repository):
            download(source, folder / name)
        else:
            unpack(source, folder / name)
