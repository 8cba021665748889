"""Timing work on a CPU or a GPU, in turns, and printing the figures."""

import json
import os
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from multiprocessing import get_context

import torch

from hf_lowmt.models.hardware import best_device, best_precision

_TURN, _TURN_SECONDS = {}, 1


def has_gpu():
    return best_device().type != "cpu"


class Stopwatch:
    """The process's time on a CPU, which other work disturbs less; the clock's on a GPU."""

    def __init__(self):
        self._start = _now()
        self._paused_at = None

    @property
    def seconds(self):
        return (self._paused_at or _now()) - self._start

    @contextmanager
    def paused(self):
        self._paused_at = _now()
        yield
        self._start += _now() - self._paused_at
        self._paused_at = None


def _now():
    if not has_gpu():
        return time.process_time()
    torch.accelerator.synchronize()
    return time.perf_counter()


def in_turns(jobs):
    """Run each job in a process of its own, and return the results under the same keys.

    One runs at a time, for a second or so, so that all meet the same changes in a machine's speed.
    On a GPU they run one after the other in this process, so that each has all its memory.
    """
    if has_gpu():
        return {name: job() for name, job in jobs.items()}
    context = get_context("fork")
    with ProcessPoolExecutor(len(jobs), context, _join, [context.Lock()]) as pool:
        futures = {name: pool.submit(_take_turns, job) for name, job in jobs.items()}
        return {name: future.result() for name, future in futures.items()}


def _join(lock):
    _TURN["lock"] = lock


def _take_turns(job):
    with _TURN["lock"]:
        _TURN["since"] = time.monotonic()
        return job()


def pass_turn():
    if _TURN and time.monotonic() - _TURN["since"] > _TURN_SECONDS:
        _TURN["lock"].release()
        time.sleep(0.01)
        _TURN["lock"].acquire()
        _TURN["since"] = time.monotonic()


def report(options, rows, **more):
    """Print the rows as a table, or everything as JSON."""
    if options.json:
        print(json.dumps({"machine": _machine(), "rows": rows, **more}, indent=1))
        return
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def _machine():
    device = best_device()
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else device.type,
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None,
        "threads": torch.get_num_threads(),
        "precision": best_precision(device),
        **{package: version(package) for package in ("torch", "transformers")},
    }
