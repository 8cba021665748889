"""Doing the steps that some work yields, or only looking them up, in one process or several."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout

from hf_lowmt.errors import FirstProcessFailedError, InputError
from hf_lowmt.experiment.steps.step import Artifact, Site, Step, Work
from hf_lowmt.experiment.store import Store
from hf_lowmt.files import Notes, digest_value, read_json, write_json
from hf_lowmt.training.processes import on_first_process, process_count, process_rank

T = TypeVar("T")

_POLL_SECONDS = 0.1


class Messages:
    """What the first process tells the others, in files: a collective would time out.

    Args:
        folder: None if there are no others.
        lock: Held for as long as the first process lives.
    """

    def __init__(self, folder: Path | None = None, lock: FileLock | None = None) -> None:
        self._folder, self._lock = folder, lock
        self.rank, self.processes = (process_rank(), process_count()) if folder else (0, 1)

    def send(self, name: str, value: object) -> None:
        if self._folder:
            write_json(self._folder / name, value)

    def receive(self, name: str) -> Any:
        assert self._folder
        while not (file := self._folder / name).exists():
            if not self._is_first_alive():
                raise FirstProcessFailedError
            time.sleep(_POLL_SECONDS)
        return read_json(file)

    def _is_first_alive(self) -> bool:
        assert self._lock
        try:
            with self._lock:
                return False
        except Timeout:
            return True


@contextmanager
def holding(folder: Path) -> Iterator[Messages]:
    """The first process keeps other runs out. Its lock ends with it, however it dies."""
    lock = FileLock(folder / ".lock", blocking=False)

    def claim() -> str:
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{folder}: another run is using this folder; wait for it, or choose another --out"
            ) from None
        return uuid4().hex

    own = folder / ".messages" / on_first_process(claim)
    messages = Messages(own if process_count() > 1 else None, lock)
    try:
        yield messages
        if messages.rank:
            messages.receive("end")
        else:
            messages.send("end", None)
        on_first_process(lambda: None)  # All have read it.
    finally:
        if messages.rank == 0:
            shutil.rmtree(own.parent, ignore_errors=True)
            lock.release()


class Executor:
    """The first process builds each step. The others help where it runs a model, or else wait.

    Args:
        store: Where steps are found and built.
        messages: To or from the other processes, which may only `run`.
        agreed: What an earlier executor of the same run has `agreed` on.
    """

    def __init__(
        self, store: Store, messages: Messages | None = None, agreed: Notes | None = None
    ) -> None:
        self.store = store
        self.agreed = dict(agreed or {})
        self._messages = messages or Messages()
        # A step is looked up once a run, since that hashes its files.
        self._artifacts: dict[Path, Artifact] = {}

    def run(self, work: Work[T]) -> T:
        """Build each step that is missing."""
        result = self._drive(work, lambda _: True)
        assert not isinstance(result, Step)
        return result

    def run_without_models(self, work: Work[T]) -> T | Step:
        """As `run`, but the first missing step that runs a model is returned instead."""
        return self._drive(work, lambda step: not step.runs_a_model)

    def find(self, work: Work[T]) -> T | Step:
        """Build nothing: the first missing step is returned instead."""
        return self._drive(work, lambda _: False)

    def agree_on(self, subject: object, look_up: Callable[[], str]) -> str:
        """Taken once, so that a whole run agrees on it even if a file changes meanwhile."""
        if (name := digest_value(subject)) not in self.agreed:
            if self._messages.rank:
                self.agreed[name] = self._messages.receive(name)
            else:
                self.agreed[name] = look_up()
                self._messages.send(name, self.agreed[name])
        return str(self.agreed[name])

    def _drive(self, work: Work[T], may_build: Callable[[Step], bool]) -> T | Step:
        resume: Callable[[], Step] = work.__next__
        while True:
            try:
                step = resume()
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            try:
                artifact = self._artifact_of(step, may_build(step))
            except InputError as error:
                resume = partial(work.throw, error)  # The work knows which entry is to blame.
                continue
            if artifact is None:
                work.close()
                return step
            resume = partial(work.send, artifact)

    def _artifact_of(self, step: Step, may_build: bool) -> Artifact | None:
        if (folder := self.store.folder_of(step)) not in self._artifacts:
            work = self.store.work_folder_of(step)
            if self._messages.rank:
                self._artifacts[folder] = self._follow(step, folder, work)
            elif may_build or folder.is_dir():
                self._artifacts[folder] = self._lead(step, folder, work)
        return self._artifacts.get(folder)

    def _lead(self, step: Step, folder: Path, work: Path) -> Artifact:
        processes = self._messages.processes if step.runs_a_model else 1
        with self.store.claim(step):
            is_due = not folder.is_dir()
            self._messages.send(f"{folder.name}.due", is_due)
            if is_due:
                self.store.add(step, lambda output: step.build(Site(output, work, 0, processes)))
                step.tidy(work)
        artifact = self.store.find(step)
        assert artifact
        self._messages.send(folder.name, [artifact.digest, artifact.notes])
        return artifact

    def _follow(self, step: Step, folder: Path, work: Path) -> Artifact:
        messages = self._messages
        if step.runs_a_model and messages.receive(f"{folder.name}.due"):
            step.build(Site(folder, work, messages.rank, messages.processes))
        return Artifact(folder, *messages.receive(folder.name))
