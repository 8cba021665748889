"""How learning a spelling model grows with each text, beside learning a candidate pool.

python benchmarks/spelling_speed.py BIG_FILE SMALL_FILE [--sizes BIG:SMALL ...]

Beyond the end of the big file, its lines are used again with their words shuffled, so that new
pairs of neighbouring words keep coming.
"""

import argparse
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, cycle, islice
from multiprocessing import get_context
from pathlib import Path

from hf_lowmt import CandidatePool, SpellingModel
from hf_lowmt.corpus.lines import file_lines

LEARNERS = {"spelling": SpellingModel.learn, "pool": CandidatePool.from_monolingual}


def measure(learner, big_file, small_file, big_size, small_size):
    lines, generator = list(file_lines(big_file)), random.Random(0)
    shuffled = (" ".join(generator.sample(it, len(it))) for it in map(str.split, cycle(lines)))
    small = list(islice(file_lines(small_file), small_size))
    started = time.process_time()
    LEARNERS[learner](islice(chain(lines, shuffled), big_size), small)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=2)
    parser.add_argument(
        "--sizes", nargs="+", default=["100000:1000", "100000:4000", "2000000:1000"]
    )
    options = parser.parse_args()
    for sizes in options.sizes:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
            (seconds, megabytes), (pool_seconds, _) = (
                processes.submit(
                    measure, name, *options.files, *map(int, sizes.split(":"))
                ).result()
                for name in LEARNERS
            )
        ratio = seconds / pool_seconds
        print(
            f"{sizes} lines: {seconds:.0f} s, {ratio:.1f} times a pool; {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
