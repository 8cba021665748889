"""`--jobs`: systems that do not need each other, trained side by side."""

import gc
import io
import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import torch
from transformers.utils.logging import disable_progress_bar

from hf_lowmt.errors import InputError
from hf_lowmt.experiment.executor import Executor
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.experiment.store import Store
from hf_lowmt.experiment.workflow import Workflow
from hf_lowmt.files import Notes
from hf_lowmt.models.hardware import visible_gpus
from hf_lowmt.training.workers import end_with_parent


def side_by_side(plan: Plan, executor: Executor, jobs: int) -> Iterator[str]:
    """The name of each system as it is finished. A failure stops the others."""
    waiting = {name: _needed_by(name, plan) for name in plan.systems}
    jobs = min(jobs, len(waiting))
    running: dict[Future[None], tuple[str, ProcessPoolExecutor]] = {}
    with ExitStack() as stack:
        idle = [stack.enter_context(_worker(number, jobs)) for number in range(jobs)]
        stack.enter_context(_killing_on_failure())
        while waiting or running:
            for name in [system for system, needed in waiting.items() if not needed][: len(idle)]:
                del waiting[name]
                worker = idle.pop()
                job = worker.submit(
                    _finish, plan, executor.store.root, executor.agreed.copy(), name
                )
                running[job] = name, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name, worker = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    raise InputError(f"{name}: its process was killed; if for memory, lower --jobs")
                future.result()
                idle.append(worker)
                for needed in waiting.values():
                    needed.discard(name)
                yield name


@contextmanager
def _killing_on_failure() -> Iterator[None]:
    """A pool that is closed would wait for its training to end."""
    others = set(multiprocessing.active_children())
    try:
        yield
    except BaseException:
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        raise


def _needed_by(name: str, plan: Plan) -> set[str]:
    if forward := plan.config.reverse_of(name):
        return {forward} & {*plan.systems}
    return {*plan.config.with_needed_systems([name])} - {name}


def _worker(number: int, jobs: int) -> ProcessPoolExecutor:
    threads = max(torch.get_num_threads() // jobs, 1)
    level = logging.getLogger("hf_lowmt").getEffectiveLevel()
    # A forked process could not use a GPU.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _settle_in, (number, threads, level))


def _settle_in(number: int, threads: int, level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run's own process answers Ctrl-C.
    end_with_parent()
    sys.stderr = _WholeLines(sys.stderr)
    torch.set_num_threads(threads)
    if gpus := visible_gpus():
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[number % len(gpus)]
    disable_progress_bar()
    gc.freeze()
    logger = logging.getLogger("hf_lowmt")
    logger.setLevel(level)
    logger.addHandler(logging.StreamHandler())


class _WholeLines(io.TextIOBase):
    """Jobs share a terminal, so their progress bars print lines and do not redraw themselves."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if line := text.strip("\r\n"):
            self._stream.write(f"{line}\n")
            self._stream.flush()
        return len(text)


def _finish(plan: Plan, store: Path, agreed: Notes, name: str) -> None:
    executor = Executor(Store(store, is_shared=True), agreed=agreed)
    workflow = Workflow(plan, executor.agree_on)
    executor.run(workflow.checked(name))
    executor.run(workflow.finished(name))
