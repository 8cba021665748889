"""The folder of a run, which must never overwrite what is not its own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hf_lowmt.errors import InputError
from hf_lowmt.evaluation.results import Result
from hf_lowmt.files import Notes, digest_value, move_aside, write_bytes, write_json
from hf_lowmt.finished import FORMAT_VERSION, NotARunError, check_version
from hf_lowmt.recipe.steps.data_steps import DataSteps
from hf_lowmt.report.page import OUTPUTS

logger = logging.getLogger(__name__)

_OURS = ("run.json", "results.json", "store", "systems", "lexicons", "contents.json")
# Raise it when a metric or a description changes.
_MEMO_VERSION = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "store"

    def create(self) -> None:
        """Make the folder, or check that writing to it would overwrite only an earlier run."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; --out takes a folder")
        try:
            check_version(self.path)
        except NotARunError:
            if taken := [name for name in _OURS if (self.path / name).exists()]:
                raise InputError(
                    f"{self.path} is not a run folder, yet holds {', '.join(taken)}, which a run "
                    "would overwrite; choose another --out"
                ) from None
            write_json(self.path / "run.json", {"hf_lowmt_run": FORMAT_VERSION})
        # Until a folder has had a report, files of these names are its owner's.
        if not (self.path / "contents.json").exists():
            for file in filter(Path.exists, (self.path / name for name in OUTPUTS)):
                logger.warning("%s is now %s", file, move_aside(file))

    def translation(self, system: str, test: str) -> Path:
        return self.path / "systems" / system / "translations" / f"{test}.txt"

    def memo(self, inputs: object, make: Callable[[], bytes]) -> Path:
        """Not a step of the store: a system that `--only` leaves out gets these too."""
        file = self.path / ".memo" / digest_value([_MEMO_VERSION, inputs])
        if not file.exists():
            write_bytes(file, make())
        return file

    def withdraw(self, system: str) -> None:
        """Stop showing a system's earlier results under its name. They stay in the store."""
        folder = self.path / "systems" / system
        links = [
            folder / "model",
            folder / "adapter",
            *folder.glob("translations/*"),
            *folder.glob("scores/*"),
            *folder.glob("dropped/*"),
        ]
        for earlier in filter(Path.is_symlink, links):
            earlier.unlink()
        for notes in ("training.json", "data.json", "vocabulary.json", "about.json"):
            (folder / notes).unlink(missing_ok=True)

    def withdraw_text(self) -> None:
        for file in filter(
            Path.is_symlink, [*self.path.glob("corpora/*"), *self.path.glob("tests/*")]
        ):
            if any(
                file.resolve().is_relative_to((self.path / it).resolve())
                for it in ("store", ".memo")
            ):
                file.unlink()

    def write_results(self, by_system: Mapping[str, Sequence[Result]], data: DataSteps) -> None:
        results = [result for found in by_system.values() for result in found]
        tests = {
            name: {
                "direction": it.direction,
                "hub": it.hub,
                "sentences": data.test_set(name).notes["kept"],
            }
            for name, it in data.recipe.tests.items()
            if any(result["test"] == name for result in results)
        }
        recipe = data.plan.document.path.resolve()
        contents: Notes = {
            "name": f"{recipe.parent.name}/{recipe.name}",
            "baseline": data.recipe.baseline,
        }
        unfinished = [it for it in data.plan.recipe.systems if it not in by_system]
        contents |= {"systems": [*by_system], "unfinished": unfinished, "tests": tests}
        # If the run stops before it writes the next report, the last must not pass for it.
        for name in OUTPUTS:
            (self.path / name).unlink(missing_ok=True)
        write_json(self.path / "results.json", results)
        write_json(self.path / "contents.json", contents)
