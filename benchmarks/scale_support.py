"""What the benchmarks of large corpora share: a corpus of any size, and a measured process."""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tabulate import tabulate

from hf_lowmt.corpus.lines import file_lines

LANGUAGES = ["spa_Latn", "eng_Latn"]


def options_of(description, sizes):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba-spa-eng/")
    parser.add_argument("--pairs", type=int, nargs="+", default=sizes)
    parser.add_argument("--json", action="store_true")
    return parser.parse_args()


def write_table(data, pairs, file):
    """Distinct pairs, each made of two of Tatoeba's: about 70 characters a side."""
    spanish, english = (
        list(file_lines(data / f"tatoeba-spa-eng/train.{it}.gz")) for it in LANGUAGES
    )
    with file.open("w", encoding="utf-8") as table:
        table.write("\t".join(LANGUAGES) + "\n")
        for number in range(pairs):
            turn, one = divmod(number, len(spanish))
            other = (one + 1_000 * turn + 1) % len(spanish)
            table.write(f"{spanish[one]} {spanish[other]}\t{english[one]} {english[other]}\n")
    return file


def measured(work, *arguments):
    """CPU seconds and peak resident memory of `work`, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, work, *arguments).result()


def _measure(work, *arguments):
    started = time.process_time()
    found = work(*arguments)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {
        "seconds": round(time.process_time() - started, 1),
        "megabytes": round(megabytes),
        **found,
    }


def show(results, as_json):
    print(json.dumps(results, indent=2) if as_json else tabulate(results, "keys"))
