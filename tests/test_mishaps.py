"""A run that is stopped from outside says why, keeps its finished work, and can be rerun."""

import logging
import os
import resource
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from support import read_json, write_recipe


def stored(out):
    files = (it for it in out.glob("store/*/output/*") if not it.parts[-3].endswith(".draft"))
    return {file: file.stat().st_mtime_ns for file in files}


@contextmanager
def files_of_at_most(size):
    """Writing past the limit fails as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def ctrl_c_at(words):
    def press(record):
        if words in record.getMessage():
            signal.raise_signal(signal.SIGINT)

    (logger := logging.getLogger("hf_lowmt")).addHandler(handler := logging.Handler())
    handler.addFilter(press)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        signal.signal(signal.SIGINT, previous)


def test_a_full_disk_and_ctrl_c_lose_no_finished_work(cli, recipe, tmp_path):
    command, out = ["run", recipe, "--out", tmp_path / "out"], tmp_path / "out"
    # In turn the vocabulary, the weights and the optimizer's state do not fit.
    for size in (8_000, 10**6, 6 * 10**6):
        before = stored(out)
        with files_of_at_most(size):
            status, _, error = cli(*command)
        assert (status, "error: the disk is full" in error) == (1, True), error
        assert before.items() <= stored(out).items()
    with ctrl_c_at("noised: training"):
        status, _, error = cli(*command)
    assert (status, error.splitlines()[-1][:34]) == (130, "Interrupted. Finished work is kept")
    assert {it["system"] for it in read_json(out / "results.json")} == {"vanilla"}
    before = stored(out)
    assert cli(*command)[0] == 0
    assert {it["system"] for it in read_json(out / "results.json")} == {"vanilla", "noised"}
    assert before.items() < stored(out).items()


def test_a_read_only_folder_is_named(cli):
    with tempfile.TemporaryDirectory() as folder:
        recipe, user = write_recipe(Path(folder)), os.geteuid()
        assert cli("run", recipe, "--dry-run")[0] == 0
        Path(folder).chmod(0o555)
        os.seteuid(user or 65_534)  # Nothing is read-only to root.
        try:
            status, _, error = cli("run", recipe, "--out", f"{folder}/out")
        finally:
            os.seteuid(user)
    assert (status, error) == (
        2,
        f"error: {folder}/out: Permission denied; choose a folder that you can write to\n",
    )


def test_train_changes_nothing_in_a_folder_that_another_run_uses(cli, recipe, tmp_path):
    files = [tmp_path / "train.spa_Latn", tmp_path / "train.eng_Latn"]
    out = tmp_path / "out"
    with FileLock(out / ".lock"):
        status, _, error = cli(
            "train", *files, "--source", "spa_Latn", "--target", "eng_Latn", "--out", out
        )
    assert (status, "another run is using this folder" in error) == (2, True)
    assert not list(out.glob("recipe.yaml*"))


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 5_000,
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
        "# " + "a" * 10**6,
    ],
    ids=["nesting", "aliases", "size"],
)
def test_a_recipe_past_the_limits_is_refused(text, cli, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    status, _, error = cli("run", tmp_path / "a.yaml")
    assert (status, "00,000 " in error) == (2, True), error
