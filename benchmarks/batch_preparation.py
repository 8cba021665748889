"""Target tokens a second that loader workers noise, tokenise and pack, with no model to wait for.

python benchmarks/batch_preparation.py DATA SMALL_LANGUAGE_FILE [--workers 1 4] [--json]

The time is the clock's, from the first block to the last batch.
The peer is a stock `DataLoader` with as many workers, which noises, tokenises and pads each batch.
"""

import time
from functools import partial
from itertools import count
from pathlib import Path

from torch.utils.data import DataLoader, RandomSampler

from hf_lowmt import CandidatePool, Imitate, SelectNoise, SpellingModel
from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.models.tokens.auto import load_tokenizer
from hf_lowmt.training.batches import TokenBatches

from timing_support import report
from trainers_support import Task, parser_for, read_split

_PEERS_BATCH = 512


def our_tokens(task, workers):
    blocks = task.blocks(task.preset.training["batch_tokens"])
    blocks.packing = blocks.suitable_packing()
    batches = TokenBatches(blocks, workers=workers)
    return (batches.batch(step).target_tokens for step in count())


def stock_tokens(task, workers):
    dataset = task.dataset
    rows = range(len(dataset.corpus))
    collate = partial(collated, dataset, load_tokenizer(task.processor.folder))
    sampler = RandomSampler(rows, num_samples=10**9)
    loader = DataLoader(
        rows, _PEERS_BATCH, sampler=sampler, collate_fn=collate, num_workers=workers
    )
    return (int(batch["labels"].ne(collate.args[1].pad_token_id).sum()) for batch in loader)


def collated(dataset, tokenizer, rows):
    sources, targets = dataset.noised(rows, epoch=0)
    return dict(tokenizer(sources, text_target=targets, padding=True, return_tensors="pt"))


def rate(tokens_of, seconds):
    started, total = time.perf_counter(), 0
    for tokens in tokens_of():
        total += tokens
        if (taken := time.perf_counter() - started) >= seconds:
            return total / taken
    raise AssertionError("the batches are endless")


def main():
    parser = parser_for(__doc__, ("spa_Latn", "eng_Latn"))
    parser.add_argument("small_language_file", type=Path)
    parser.add_argument("--workers", nargs="+", type=int, default=[4])
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    columns, source = read_split(options, "train"), options.direction[0]
    texts = columns[source], list(file_lines(options.small_language_file))
    noises = {
        "none": [],
        "SelectNoise": [SelectNoise(CandidatePool.from_monolingual(*texts), column=source)],
        "Imitate": [Imitate(SpellingModel.learn(*texts), column=source)],
    }
    rows = []
    for name, noise in noises.items():
        task = Task.of("tiny", columns, noise)
        for workers in options.workers:
            ours, stock = (
                rate(partial(tokens_of, task, workers), options.seconds)
                for tokens_of in (our_tokens, stock_tokens)
            )
            rows.append(
                {
                    "noise": name,
                    "workers": workers,
                    "target_tokens_a_second": round(ours),
                    "stock_loader": round(stock),
                    "times": round(ours / stock, 1),
                }
            )
    report(options, rows)


if __name__ == "__main__":
    main()
