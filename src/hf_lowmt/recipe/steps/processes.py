"""Several processes on one run folder: the first does the data steps, and all of them train."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar, cast
from uuid import uuid4

import torch
from accelerate.state import PartialState
from accelerate.utils import broadcast_object_list
from filelock import FileLock, Timeout

from hf_lowmt.errors import FirstProcessFailedError, InputError
from hf_lowmt.files import read_json, write_json
from hf_lowmt.models.hardware import best_device

T = TypeVar("T")

_POLL_SECONDS = 0.1


def locked(folder: Path) -> FileLock:
    """Keep other runs out of the folder. The lock ends with its process, however that dies."""
    try:
        (lock := _lock_of(folder)).acquire()
    except Timeout:
        raise InputError(
            f"{folder}: another run is using this folder; wait for it, or choose another --out"
        ) from None
    return lock


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / ".lock", blocking=False)


class Processes:
    def __init__(self) -> None:
        self.count = int(os.environ.get("WORLD_SIZE", "1"))
        is_cpu = self.count > 1 and best_device().type == "cpu"
        self._rank = PartialState(cpu=is_cpu).process_index if self.count > 1 else 0
        self.is_first = self._rank == 0
        self._message_numbers = count()

    def quickly(self, work: Callable[[], T]) -> T:
        """Do brief work in the first process, and give every process its result or its failure."""
        if self.count == 1:
            return work()
        outcome: list[T] = []
        try:
            if self.is_first:
                outcome.append(work())
        finally:
            [outcome] = broadcast_object_list([outcome])
        if not outcome:
            raise FirstProcessFailedError
        return outcome[0]

    @contextmanager
    def holding(self, folder: Path) -> Iterator[None]:
        """The first process locks the folder, and the others watch that lock."""
        self._lock = _lock_of(folder)
        self._messages = folder / ".messages" / self.quickly(lambda: self._claim(folder))
        try:
            yield
            if self.count > 1:
                torch.distributed.barrier()
                torch.distributed.destroy_process_group()
        finally:
            if self.is_first:
                shutil.rmtree(self._messages.parent, ignore_errors=True)
                self._lock.release()

    def patiently(self, work: Callable[[], T]) -> T:
        """As `quickly`, for work of any length with a JSON result. A collective would time out."""
        if self.count == 1:
            return work()
        message = self._messages / f"{next(self._message_numbers)}.json"
        if self.is_first:
            write_json(message, work())
        return cast(T, self._awaited(message))

    def share_out(self, items: list[T], work: Callable[[list[T]], None]) -> None:
        """Each process works on its part of the items. The first goes on when all are done."""
        if self.count == 1:
            return work(items)
        number = next(self._message_numbers)
        messages = [self._messages / f"{number}.{rank}.json" for rank in range(self.count)]
        try:
            work(items[self._rank :: self.count])
            write_json(messages[self._rank], None)
        except InputError as error:
            write_json(messages[self._rank], str(error))
        for failure in map(self._awaited, messages if self.is_first else ()):
            if failure:
                raise InputError(failure)
        return None

    def _awaited(self, message: Path) -> object:
        # If another process than the first dies, the launcher ends them all.
        while not message.exists():
            if not (self.is_first or self._is_first_alive()):
                raise FirstProcessFailedError
            time.sleep(_POLL_SECONDS)
        return read_json(message)

    def _claim(self, folder: Path) -> str:
        self._lock = locked(folder)
        return uuid4().hex

    def _is_first_alive(self) -> bool:
        try:
            with self._lock:
                return False
        except Timeout:
            return True
