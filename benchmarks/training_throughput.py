"""Target tokens a second of our trainer, beside `Seq2SeqTrainer` at several batch sizes.

python benchmarks/training_throughput.py DATA [--presets tiny small base nllb-600m] [--json]

Both train the same model with AdamW and the same dropout, precision and label smoothing. Padding
is not counted. Our time includes tokenising; the stock trainer gets its text tokenised beforehand.
On a CPU ours also runs on packed rows, as it does on a GPU.
"""

import gc
from functools import partial

import torch

from hf_lowmt import InputError
from hf_lowmt.models.hardware import is_out_of_memory

from timing_support import has_gpu, in_turns, report
from trainers_support import SHAPES, Task, our_pace, parser_for, read_split, stock_pace

# In pairs, for the stock trainer.
_SIZES_ON_CPU = [16, 32, 64, 128]
_SIZES_ON_GPU = {
    "tiny": [32, 512, 2_048],
    "small": [128, 512, 2_048],
    "base": [256, 512],
    "nllb-600m": [64, 96],
}
# In tokens. On a GPU ours gets a large batch too, as the stock trainer does.
_LARGE_BATCH = {"tiny": 16_384, "small": 16_384, "nllb-600m": 4_096}


def figures(pace_of):
    """Tokens a second, and on CUDA the most GiB taken. A batch too large for memory gives 0."""
    if not torch.cuda.is_available():
        return 1 / pace_of().seconds, None
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    try:
        return 1 / pace_of().seconds, round(torch.cuda.max_memory_reserved() / 2**30, 1)
    except (RuntimeError, InputError) as error:
        if not is_out_of_memory(error.__cause__ or error):
            raise
        return 0, None


def rows_of(preset, options):
    task = Task.of(preset, read_split(options, "train"))
    seconds = options.seconds or (2 if has_gpu() else 40)
    sizes = options.batch_sizes or (_SIZES_ON_GPU[preset] if has_gpu() else _SIZES_ON_CPU)
    stock = {
        f"Seq2SeqTrainer, {size} pairs": partial(stock_pace, task, seconds, size) for size in sizes
    }
    # On a GPU, for longer than the batches last that the workers prepare during the warm-up.
    usual = partial(our_pace, task, 3 * seconds if has_gpu() else seconds)
    ours = {"hf-lowmt": usual}
    if not has_gpu():
        ours["hf-lowmt, packed"] = partial(usual, packing=True)
    elif preset in _LARGE_BATCH:
        size = _LARGE_BATCH[preset]
        ours[f"hf-lowmt, {size} tokens"] = partial(usual, batch_tokens=size)
    results = in_turns({name: partial(figures, job) for name, job in (stock | ours).items()})
    best = max(results[name][0] for name in stock)
    return [
        {
            "preset": preset,
            "trainer": name,
            "target_tokens_a_second": round(rate),
            "times_the_best_stock": round(rate / best, 2) if best else None,
            **({"GiB": memory} if has_gpu() else {}),
        }
        for name, (rate, memory) in results.items()
    ]


def main():
    parser = parser_for(__doc__, ("eng_Latn", "kha_Latn"))
    parser.add_argument("--presets", nargs="+", choices=SHAPES, default=["tiny", "small"])
    parser.add_argument("--batch-sizes", nargs="+", type=int, help="pairs, for the stock trainer")
    parser.add_argument("--seconds", type=float, help="the least for each trainer")
    options = parser.parse_args()
    report(options, [row for preset in options.presets for row in rows_of(preset, options)])


if __name__ == "__main__":
    main()
