"""Reading and cleaning a large TSV, beside the same steps in pandas, which holds it all in memory.

python benchmarks/reading_scale.py DATA [--pairs N...] [--json]
"""

import csv
import tempfile
from pathlib import Path

import pandas as pd

from hf_lowmt import RowCounts, clean_corpus, read_corpus

from scale_support import LANGUAGES, measured, options_of, show, write_table


def ours(file):
    counts = RowCounts()
    return {"kept": len(clean_corpus(read_corpus(file, LANGUAGES, counts=counts), counts=counts))}


def pandas(file):
    table = pd.read_csv(file, sep="\t", dtype=str, quoting=csv.QUOTE_NONE, na_filter=False)
    table = table.map(lambda cell: " ".join(cell.split())).apply(lambda it: it.str.normalize("NFC"))
    lengths = table.apply(lambda side: side.str.len())
    shortest, longest = lengths.min(axis=1), lengths.max(axis=1)
    fit = (shortest > 0) & (longest <= 2_000) & (longest + 5 <= 9 * (shortest + 5))
    fit &= table.iloc[:, 0] != table.iloc[:, 1]
    fit &= table.apply(lambda side: side.str.contains("[A-Za-z]")).all(axis=1)
    return {"kept": len(table[fit].drop_duplicates())}


def main():
    options, results = options_of(__doc__, [1_000_000, 10_000_000]), []
    for pairs in options.pairs:
        with tempfile.TemporaryDirectory() as folder:
            file = write_table(options.data, pairs, Path(folder, "pairs.tsv"))
            size = {"pairs": pairs, "file_megabytes": file.stat().st_size >> 20}
            results += [
                {"name": it.__name__, **size, **measured(it, file)} for it in (ours, pandas)
            ]
    show(results, options.json)


if __name__ == "__main__":
    main()
