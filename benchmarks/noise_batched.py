"""`SelectNoise` through `map(batched=True)`, beside its peers at the same character error rate.

python benchmarks/noise_batched.py DATA [--json]

The peers are in benchmarks/requirements.txt.
"""

from functools import partial

from transform_support import nlpaug, opustrainer, race_select_noise, run, textnoisr

if __name__ == "__main__":
    peers = [textnoisr, nlpaug, opustrainer]
    run(__doc__, partial(race_select_noise, peers=peers, batched=True), rows=40_000)
