"""Memory while rows stream through SelectNoise, beside a `map` that changes nothing.

python benchmarks/streaming_memory.py [--rows N] [--json]
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from multiprocessing import get_context

import psutil
from datasets import IterableDataset

from hf_lowmt import CandidatePool, SelectNoise

READINGS = 10


def sample(name):
    return files("hf_lowmt.demo_files").joinpath(name).read_text("utf-8").splitlines()


def distinct_rows(count):
    lines = sample("train.spa_Latn")
    for number in range(count):
        high, low = divmod(number, len(lines))
        yield {"spa_Latn": f"{lines[low]} {lines[high % len(lines)]} {number}"}


def measure(name, batched, rows):
    pool = CandidatePool.from_monolingual(sample("train.spa_Latn"), sample("untranslated.glg_Latn"))
    transform = SelectNoise(pool, column="spa_Latn") if name == "SelectNoise" else dict
    stream = IterableDataset.from_generator(distinct_rows, gen_kwargs={"count": rows})
    megabytes, started = [], time.process_time()
    for number, _ in enumerate(stream.map(transform, batched=batched), 1):
        if number % (rows // READINGS) == 0:
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
    return {"megabytes": megabytes, "seconds": time.process_time() - started}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = []
    for batched in (True, False):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
            ours, peer = (
                processes.submit(measure, name, batched, options.rows).result()
                for name in ("SelectNoise", "identity")
            )
        results.append(
            {
                "batched": batched,
                "megabytes_at_first_tenth": round(ours["megabytes"][0], 1),
                "megabytes_at_end": round(ours["megabytes"][-1], 1),
                "memory_over_identity": round(max(ours["megabytes"]) / max(peer["megabytes"]), 2),
                "time_over_identity": round(ours["seconds"] / peer["seconds"], 2),
                "rows_a_second": round(options.rows / ours["seconds"]),
            }
        )
    print(json.dumps(results) if options.json else "\n".join(map(str, results)))


if __name__ == "__main__":
    main()
