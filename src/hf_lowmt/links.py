"""Symbolic links, or on a file system without them, copies that remember their original."""

import filecmp
import logging
import os
import shutil
from pathlib import Path

from hf_lowmt.files import move_aside, replacing, write_text

logger = logging.getLogger(__name__)


def link(path: Path, target: Path) -> None:
    """Point `path` at a file or a folder, relatively so that both can be moved together.

    Anything else in the link's place is someone's work, and is moved aside.
    """
    if target_of(path) == target.resolve():
        return
    unlink(path)
    if path.exists():
        logger.warning("%s was not a link into the store, and is now %s", path, move_aside(path))
    relative = os.path.relpath(target, path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.symlink_to(relative)
    except OSError:
        write_text(_note_of(path), relative)
        with replacing(path) as draft:
            for name in _files_in(target):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(target / name, draft / name)


def target_of(path: Path) -> Path | None:
    """What `path` links to, or is a copy of with no change but to a model's card."""
    if path.is_symlink():
        return path.resolve()
    if not (path.exists() and _note_of(path).is_file()):
        return None
    target = (path.parent / _note_of(path).read_text("utf-8")).resolve()
    return target if _differences(path, target) <= {"README.md"} else None


def unlink(path: Path) -> None:
    """Remove a link. A copy that was edited is moved aside, and anything else is left."""
    if path.is_symlink():
        path.unlink()
    elif path.exists() and _note_of(path).is_file():
        if (target := target_of(path)) and not _differences(path, target):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            logger.warning("%s was edited, and is now %s", path, move_aside(path))
        _note_of(path).unlink()


def _note_of(copy: Path) -> Path:
    return copy.parent / f".{copy.name}.link"


def _files_in(path: Path) -> set[Path]:
    """Relative to it. A file holds itself."""
    return {file.relative_to(path) for file in [path, *path.rglob("*")] if file.is_file()}


def _differences(copy: Path, original: Path) -> set[str]:
    """The files that differ, or that only one of the two has."""
    names = _files_in(copy) & _files_in(original)
    same = {name for name in names if filecmp.cmp(copy / name, original / name, shallow=False)}
    return set(map(str, (_files_in(copy) | _files_in(original)) - same))
