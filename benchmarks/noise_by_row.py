"""`SelectNoise` through `map` with no flags, beside textnoisr at the same character error rate.

python benchmarks/noise_by_row.py DATA [--json]

The peer is in benchmarks/requirements.txt.
"""

from functools import partial

from transform_support import race_select_noise, run, textnoisr

if __name__ == "__main__":
    run(__doc__, partial(race_select_noise, peers=[textnoisr], batched=False), rows=20_000)
