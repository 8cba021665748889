"""`hf-lowmt run` for Accelerate: `accelerate launch recipes/run.py RECIPE [OPTIONS]`."""

import sys

from hf_lowmt.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
