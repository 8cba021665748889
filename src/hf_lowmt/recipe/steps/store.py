"""The cache: one folder for each step, named by a digest of all that its output depends on."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from hf_lowmt.errors import InputError
from hf_lowmt.files import Notes, digest_files, digest_value, read_json, write_json
from hf_lowmt.recipe.steps.processes import Processes

T = TypeVar("T")

# Raise a number when that kind of step would give another output for the same inputs.
VERSIONS = {
    "read": 2,
    "clean": 3,
    "lexicon": 1,
    "phrases": 1,
    "replacement": 2,
    "shards": 1,
    "synthesis": 1,
    "vocabulary": 1,
    "extension": 1,
    "lengths": 1,
    "tokens": 1,
    "weights": 1,
    "model": 1,
    "adapter": 1,
    "translation": 2,
}


class NotBuiltError(Exception):
    """A store that only looks things up lacks a step. The argument is its kind."""


@dataclass(frozen=True)
class Step:
    folder: Path
    digest: str
    """Of the output, so that a step redone with the same result invalidates nothing."""
    notes: Notes
    """What the step tells about its work. Later steps do not depend on it."""

    @property
    def output(self) -> Path:
        return self.folder / "output"


class Store:
    def __init__(self, root: Path, processes: Processes | None, *, is_shared: bool = False) -> None:
        """Without `processes` it only finds finished steps. Other jobs build in a shared one."""
        self.root = root
        self._processes = processes
        self._is_building = False
        self._claims: dict[Path, FileLock] | None = {} if is_shared else None

    def folder_of(self, kind: str, inputs: object) -> Path:
        return self.root / f"{kind}-{digest_value([VERSIONS[kind], inputs])}"

    def once(self, work: Callable[[], Any]) -> Any:
        """Work that one process does for all."""
        # Its digest would be missing from the key, and the other processes would lose count.
        assert not self._is_building, "a step asked for another that is not among its inputs"
        if self._processes:
            return self._processes.patiently(work)
        if not self.root.is_dir():
            raise NotBuiltError
        return work()

    def is_due(self, kind: str, inputs: object) -> bool:
        """Whether `step` would build, with the same answer in every process. `step` must follow."""
        self._claim(folder := self.folder_of(kind, inputs))
        return self._processes is not None and not self.once(folder.is_dir)

    @property
    def is_writable(self) -> bool:
        return self._processes is not None

    def share_out(self, items: list[T], work: Callable[[list[T]], None]) -> None:
        """Work of which each process does a part."""
        assert self._processes
        self._processes.share_out(items, work)

    def discard(self, folder: Path) -> None:
        if self._processes and self._processes.is_first:
            shutil.rmtree(folder, ignore_errors=True)

    def step(self, kind: str, inputs: object, build: Callable[[Path], Notes]) -> Step:
        """The finished step, built into the folder that `build` is given if it is not there."""
        folder = self.folder_of(kind, inputs)

        def record() -> Any:
            if not folder.is_dir():
                if self._processes is None:
                    raise NotBuiltError(kind)
                self._is_building = True
                try:
                    _build_atomically(folder, inputs, build)
                finally:
                    self._is_building = False
            return _read_unchanged(folder)

        with self.alone_in(folder):
            finished = self.once(record)
        return Step(folder, digest_value(finished["files"]), finished["notes"])

    @contextmanager
    def alone_in(self, folder: Path) -> Iterator[None]:
        """Keeps other jobs out of a step's folder, or one that several steps add to."""
        self._claim(folder)
        try:
            yield
        finally:
            if self._claims:
                self._claims.pop(folder).release()

    def _claim(self, folder: Path) -> None:
        """Two systems may have a step in common. The job that comes second waits for it."""
        if self._claims is not None and folder not in self._claims:
            self._claims[folder] = FileLock(self.root / ".locks" / folder.name)
            self._claims[folder].acquire()


def _read_unchanged(folder: Path) -> Any:
    """The run folder links into the store, so an edit there would pass for the step's result."""
    record = read_json(folder / "step.json")
    for name, digest in record["files"].items():
        file = folder / "output" / name
        if not file.is_file() or digest_files([file]) != digest:
            raise InputError(
                f"{file} was changed after the run made it; move it away if you need it, and "
                f"delete {folder} to have that step redone"
            )
    return record


def _build_atomically(folder: Path, inputs: object, build: Callable[[Path], Notes]) -> None:
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    (output := draft / "output").mkdir(parents=True)
    try:
        notes = build(output)
        # A model's card is the user's to edit, and nothing depends on it.
        files = {
            file.name: digest_files([file]) for file in output.iterdir() if file.suffix != ".md"
        }
        write_json(draft / "step.json", {"inputs": inputs, "files": files, "notes": notes})
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
