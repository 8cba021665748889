"""Peak memory of the paper's method on large vocabularies, beside the whole similarity matrix's.

python benchmarks/induction_memory.py [--words 200000] [--size 300]

The target's vectors are the source's, rotated and with noise, so the right answers are known.
"""

import argparse
import resource
import time
from itertools import islice, product
from string import ascii_lowercase

import numpy as np

from hf_lowmt import Dictionary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=200_000)
    parser.add_argument("--size", type=int, default=300)
    options = parser.parse_args()
    generator, shape = np.random.default_rng(0), (options.words, options.size)
    rotation = np.linalg.qr(generator.standard_normal(shape[1:] * 2, np.float32))[0]
    ones = generator.standard_normal(shape, np.float32)
    others = (ones + generator.standard_normal(shape, np.float32) / 2) @ rotation
    sources = ["".join(it) for it in islice(product(ascii_lowercase, repeat=5), options.words)]
    targets = [word if at % 50 == 0 else f"{word}x" for at, word in enumerate(sources)]
    vectors = [dict(zip(*it, strict=True)) for it in ((sources, ones), (targets, others))]

    start = time.process_time()
    found = Dictionary.induce(method="paper", vectors=vectors, max_words=options.words)
    seconds = time.process_time() - start
    right = sum(found.get(one) == [other] for one, other in zip(sources, targets, strict=True))
    peak, whole = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, 4 * options.words**2
    print(f"{right:,} of {options.words:,} words right, in {seconds:.0f} CPU seconds")
    print(
        f"peak {peak / 1e9:.2f} GB, {peak / whole:.3f} of the whole matrix's {whole / 1e9:.0f} GB"
    )


if __name__ == "__main__":
    main()
