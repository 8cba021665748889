"""Translating a file, beside batched `generate` with the same beam and precision.

OMP_NUM_THREADS=1 python benchmarks/translation_speed.py MODEL SOURCES [--references FILE] [--json]

All get the file's first distinct lines, and are timed from lines to lines with the model loaded.
`generate` gets batches sorted by tokens, of the size that is fastest in a trial. On a CPU all take
turns, a second at a time. There the trial has the lines of median length, and smaller sizes are
then run on all lines until one is slower.
"""

import argparse
import logging
import math
import signal
from functools import partial
from itertools import islice, repeat
from pathlib import Path

import torch
from sacrebleu import corpus_chrf
from transformers import AutoTokenizer

from hf_lowmt import Translator
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.decoding.sizing import safe_precision
from hf_lowmt.models.hardware import DTYPES, best_device, without_cudnn_attention
from hf_lowmt.models.loading import load_model
from hf_lowmt.text.words import has_letters, normalize

from timing_support import Stopwatch, has_gpu, in_turns, pass_turn, report

_SIZES_ON_CPU, _SIZES_ON_GPU = [16, 32, 64, 128, 256, 512], [512, 2_048, 10_000]
_ENGINES = {
    "hf-lowmt": {},
    "hf-lowmt, CTranslate2 int8": {"engine": "ctranslate2", "quantization": "int8"},
}


class Generate:
    def __init__(self, location, direction):
        model, self.processor = load_model(location)
        model.to(best_device())
        self.model = model.to(DTYPES[safe_precision(model)])
        self.tokenizer = AutoTokenizer.from_pretrained(self.processor.folder)
        self.direction = self.processor.direction(*direction)
        self.limit = model.generation_config.max_length or self.processor.default_max_length

    @torch.inference_mode()
    @without_cudnn_attention  # Which would plan anew for each length.
    def __call__(self, lines, beams, batch_size):
        ids = dict(zip(lines, self.processor.encode_sources(lines, self.direction), strict=True))
        waiting, done = iter(sorted(lines, key=lambda line: -len(ids[line]))), {}
        while batch := list(islice(waiting, batch_size)):
            rows = {"input_ids": [ids[line][: self.limit] for line in batch]}
            inputs = self.tokenizer.pad(rows, return_tensors="pt").to(self.model.device)
            outputs = self.model.generate(**inputs, num_beams=beams, max_length=self.limit)
            texts = self.tokenizer.batch_decode(outputs.tolist(), skip_special_tokens=True)
            done.update(zip(batch, map(normalize, texts), strict=True))
        return [done[line] for line in lines]


def translate(options, engine, lines, beams):
    """Loaded here, since CTranslate2's threads do not survive a fork."""
    translator = Translator(options.model, **_ENGINES[engine])
    work = partial(translator.translate, source=options.direction[0], target=options.direction[1])
    return timed(partial(work, num_beams=beams), lines)


def timed(work, lines):
    """The seconds of `work(lines)`, after a warm-up, and its result."""
    try:
        work(lines[:2])
        if not has_gpu():
            signal.signal(signal.SIGVTALRM, lambda *_: pass_turn())
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.3, 0.3)
        watch = Stopwatch()
        result = work(lines)
    except torch.OutOfMemoryError:
        return math.inf, None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return watch.seconds, result


def best_batch_size(generate, lines, beams, sizes):
    """Larger sizes are tried until one is clearly slower than the best."""
    if not has_gpu():
        spare = max(len(lines) - max(sizes), 0) // 2
        ids = dict(
            zip(lines, generate.processor.encode_sources(lines, generate.direction), strict=True)
        )
        lines = sorted(lines, key=lambda line: len(ids[line]))[spare : len(lines) - spare]
    rates = {}
    for size in sizes:
        rates[size] = len(lines) / timed(partial(generate, beams=beams, batch_size=size), lines)[0]
        if rates[size] < 0.85 * max(rates.values()):
            break
    return max(rates, key=rates.get), {size: round(rate, 1) for size, rate in rates.items()}


def measure(options, references, beams):
    lines, generate = list(references), Generate(options.model, options.direction)
    sizes = options.batch_sizes or (_SIZES_ON_GPU if has_gpu() else _SIZES_ON_CPU)
    best, trial = best_batch_size(generate, lines, beams, sizes)
    generate_all = {
        f"generate, batches of {size}": partial(
            timed, partial(generate, beams=beams, batch_size=size), lines
        )
        for size in reversed(sizes[: sizes.index(best) + 1])
    }
    # The whole file has more outputs that loop, for which a smaller batch waits less.
    waiting = iter(generate_all.items())
    jobs = {
        engine: partial(translate, options, engine, lines, beams)
        for engine in islice(_ENGINES, 1 + options.int8)
    }
    results = in_turns(jobs | dict(islice(waiting, 1 if has_gpu() else 2)))
    while (peer := min(results.keys() - jobs, key=lambda name: results[name][0])) == [*results][-1]:
        if has_gpu() or not (smaller := dict(islice(waiting, 1))):
            break
        results |= in_turns(smaller)
    rows = [
        {
            "beams": beams,
            "engine": name,
            "lines_a_second": round(len(lines) / seconds, 1),
            "times_generate": round(results[peer][0] / seconds, 2),
            "same_lines": sum(map(str.__eq__, texts, results[peer][1])),
        }
        for name, (seconds, texts) in results.items()
    ]
    for row, (_, texts) in zip(rows, results.values(), strict=True) if options.references else ():
        row["chrf"] = round(corpus_chrf(texts, [list(references.values())]).score, 2)
    return rows, trial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("sources", type=Path)
    parser.add_argument("--references", type=Path)
    parser.add_argument("--direction", nargs=2, default=[None, None], metavar="CODE")
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="to try for generate, rising")
    parser.add_argument("--int8", action="store_true", help="also CTranslate2 in int8")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.getLogger("hf_lowmt").setLevel(logging.ERROR)
    given = file_lines(options.references) if options.references else repeat("")
    pairs = zip(map(normalize, file_lines(options.sources)), given, strict=False)
    distinct = {line: reference for line, reference in pairs if has_letters(line)}
    references = dict(islice(distinct.items(), options.lines))
    measured = {beams: measure(options, references, beams) for beams in options.beams}
    report(
        options,
        [row for rows, _ in measured.values() for row in rows],
        lines=len(references),
        lines_a_second_in_the_trial={beams: trial for beams, (_, trial) in measured.items()},
    )


if __name__ == "__main__":
    main()
