"""`hf-lowmt --help`, beside importing transformers' Trainer. The best of five, in turns.

python benchmarks/help_speed.py [--json]
"""

import argparse
import json
import subprocess
import sys
import time

COMMANDS = {
    "help": ["-m", "hf_lowmt", "--help"],
    "trainer": ["-c", "from transformers import Trainer"],
}


def seconds_of(arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    turns = [[seconds_of(it) for it in COMMANDS.values()] for _ in range(5)]
    ours, peer = map(min, zip(*turns, strict=True))
    result = {"help_seconds": ours, "trainer_seconds": peer, "share": ours / peer}
    result = {name: round(value, 3) for name, value in result.items()}
    print(json.dumps(result, indent=2) if options.json else result)


if __name__ == "__main__":
    main()
