"""Speed and quality of CTranslate2 beside transformers, with one model on one test set.

python benchmarks/engines.py MODEL SOURCE_FILE REFERENCE_FILE
"""

import sys
import time
from pathlib import Path

from sacrebleu import corpus_chrf

from hf_lowmt import Translator
from hf_lowmt.corpus.lines import file_lines

ENGINES = {
    "transformers": {},
    "ctranslate2": {"engine": "ctranslate2"},
    "ctranslate2 int8": {"engine": "ctranslate2", "quantization": "int8"},
}


def main(model, *files):
    sources, references = (list(file_lines(Path(file))) for file in files)
    translators = {name: Translator(model, **options) for name, options in ENGINES.items()}
    for beams in (1, 4):
        results = []
        for name, translator in translators.items():
            started = time.process_time()
            lines = translator.translate(sources, num_beams=beams)
            results.append((seconds := time.process_time() - started, lines))
            same = sum(a == b for a, b in zip(lines, results[0][1], strict=True))
            print(
                f"{name}, {beams} beams: {len(lines) / seconds:.0f} lines/s, "
                f"{results[0][0] / seconds:.1f} times transformers, {same} lines the same, "
                f"chrF {corpus_chrf(lines, [references]).score:.1f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
