"""The cache: one folder for each step, named by a digest of all that its output depends on."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from hf_lowmt.errors import InputError
from hf_lowmt.experiment.steps.step import Artifact, Step
from hf_lowmt.files import Notes, digest_files, digest_value, read_json, write_json


@dataclass(frozen=True)
class Store:
    root: Path
    is_shared: bool = False
    """Whether other jobs build in it at the same time."""

    def folder_of(self, step: Step) -> Path:
        return self.root / f"{step.kind}-{digest_value([step.version, step.inputs()])}"

    def work_folder_of(self, step: Step) -> Path:
        return self.root / f"{step.kind}-{digest_value([step.version, step.work_inputs()])}.work"

    def claim(self, step: Step) -> AbstractContextManager[object]:
        """Two systems may have a step in common. The job that comes second waits for it."""
        lock = self.root / ".locks" / self.work_folder_of(step).name
        return FileLock(lock) if self.is_shared else nullcontext()

    def find(self, step: Step) -> Artifact | None:
        """The run folder links into the store, so an edit there would pass for its output."""
        if not (folder := self.folder_of(step)).is_dir():
            return None
        record = read_json(folder / "step.json")
        for name, digest in record["files"].items():
            file = folder / "output" / name
            if not file.is_file() or digest_files([file]) != digest:
                raise InputError(
                    f"{file} was changed after the run made it; move it away if you need it, and "
                    f"delete {folder} to have that step redone"
                )
        return Artifact(folder, digest_value(record["files"]), record["notes"])

    def add(self, step: Step, build: Callable[[Path], Notes]) -> None:
        """The step appears whole or not at all. `build` is given the folder for its output."""
        draft = (folder := self.folder_of(step)).with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        (output := draft / "output").mkdir(parents=True)
        try:
            notes = build(output)
            # A model's card is the user's to edit, and nothing depends on it.
            files = {
                file.relative_to(output).as_posix(): digest_files([file])
                for file in output.rglob("*")
                if file.is_file() and file.suffix != ".md"
            }
            write_json(
                draft / "step.json", {"inputs": step.inputs(), "files": files, "notes": notes}
            )
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
