"""Translating and back-translating a file, beside batched `generate` with the same beam.

OMP_NUM_THREADS=1 python benchmarks/translation_speed.py MODEL SOURCES REFERENCES [--json]

The model is one that was trained here on one direction. `generate` gets each distinct line once,
in batches sorted by tokens, at the best of its batch sizes. All take turns, and the figure is the
median of their CPU times, from lines to lines with the model loaded.
"""

import argparse
import json
import logging
import time
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from datasets import Dataset
from sacrebleu import corpus_chrf
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_lowmt import Translator, back_translate
from hf_lowmt.corpus.lines import file_lines

ENGINES = {
    "translate": {},
    "translate, CTranslate2": {"engine": "ctranslate2"},
    "translate, CTranslate2 int8": {"engine": "ctranslate2", "quantization": "int8"},
}


@torch.inference_mode()
def generate(model, tokenizer, family, lines, beams, batch_size):
    """Like each function that is timed, it maps lines to their translations."""
    direction, limit = family.direction(None, None), model.generation_config.max_length
    lines = list(dict.fromkeys(lines))
    ids = dict(zip(lines, family.encode_sources(lines, direction), strict=True))
    waiting, done = iter(sorted(lines, key=lambda it: -len(ids[it]))), {}
    while batch := list(islice(waiting, batch_size)):
        inputs = tokenizer.pad(
            {"input_ids": [ids[it][:limit] for it in batch]}, return_tensors="pt"
        )
        outputs = model.generate(**inputs, num_beams=beams)
        texts = tokenizer.batch_decode(outputs, skip_special_tokens=True)
        done.update(zip(batch, (" ".join(text.split()) for text in texts), strict=True))
    return done


def translate(translator, lines, beams):
    return dict(zip(lines, translator.translate(lines, num_beams=beams), strict=True))


def translate_back(translator, lines, beams):
    """Without the lines that its filters drop."""
    source, target = translator.family.direction(None, None)
    text = Dataset.from_dict({source: lines})
    pairs = back_translate(text, translator, source, target, num_beams=beams).to_dict()
    return dict(zip(pairs[source], pairs[target], strict=True))


def timed(function):
    started = time.process_time()
    result = function()
    return time.process_time() - started, result


def race(peers, ours, rounds):
    """The two peers that are fastest in a trial take part, and the faster of them counts."""
    trial = {name: timed(run)[0] for name, run in peers.items()}
    finalists = sorted(trial, key=trial.get)[:2]
    runners = {name: peers[name] for name in finalists} | ours
    seconds, outputs = {name: [] for name in runners}, {}
    for _ in range(rounds):
        for name, run in runners.items():
            taken, outputs[name] = timed(run)
            seconds[name].append(taken)
    peer = min(finalists, key=lambda name: median(seconds[name]))
    return trial, {name: (seconds[name], outputs[name]) for name in (peer, *ours)}


def figures(result, peers_result, pairs):
    (seconds, output), (peers_seconds, peers_output) = result, peers_result
    sources, references = zip(*(pair for pair in pairs if pair[0] in output), strict=True)
    own, theirs = ([it[line] for line in sources] for it in (output, peers_output))
    chrf, peers_chrf = (corpus_chrf(it, [references]).score for it in (own, theirs))
    return {
        "seconds": [round(it, 3) for it in seconds],
        "lines_per_second": round(len(pairs) / median(seconds), 1),
        "times_generate": round(median(peers_seconds) / median(seconds), 2),
        "lines": len(own),
        "same_lines": sum(a == b for a, b in zip(own, theirs, strict=True)),
        "chrf": round(chrf, 2),
        "chrf_minus_generate": round(chrf - peers_chrf, 2),
    }


def measure(options):
    files = options.sources, options.references
    pairs = list(islice(zip(*map(file_lines, files), strict=True), options.lines))
    lines = [source for source, _ in pairs]
    model = AutoModelForSeq2SeqLM.from_pretrained(options.model)
    translators = {
        name: Translator(options.model, device="cpu", **it) for name, it in ENGINES.items()
    }
    default = translators["translate"]
    plain = partial(generate, model, AutoTokenizer.from_pretrained(options.model), default.family)
    for beams in sorted({1, model.generation_config.num_beams or 1}):
        peers = {
            f"generate, batches of {size}": partial(plain, lines, beams, size)
            for size in options.batch_sizes
        }
        ours = {name: partial(translate, it, lines, beams) for name, it in translators.items()}
        ours["back_translate"] = partial(translate_back, default, lines, beams)
        trial, results = race(peers, ours, options.rounds)
        peers_result = next(iter(results.values()))
        yield {
            "beams": beams,
            "trial_seconds": {name: round(it, 3) for name, it in trial.items()},
            "results": {name: figures(it, peers_result, pairs) for name, it in results.items()},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("sources", type=Path)
    parser.add_argument("references", type=Path)
    parser.add_argument("--lines", type=int, help="only the first so many")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[16, 32, 64, 128, 256])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.getLogger("hf_lowmt").setLevel(logging.ERROR)
    searches = list(measure(options))
    if options.json:
        setting = {"model": options.model, "threads": torch.get_num_threads()}
        print(json.dumps(setting | {"searches": searches}, indent=2))
        return
    for search in searches:
        for name, it in search["results"].items():
            print(
                f"beam {search['beams']}, {name}: {it['lines_per_second']} lines/s, "
                f"{it['times_generate']} times, {it['same_lines']} of {it['lines']} lines the "
                f"same, chrF {it['chrf']} ({it['chrf_minus_generate']:+})"
            )


if __name__ == "__main__":
    main()
