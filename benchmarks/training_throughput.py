"""Target tokens a second of our trainer, beside `Seq2SeqTrainer` at several batch sizes.

python benchmarks/training_throughput.py DATA [--presets tiny small] [--json]

Both train the same model with the same dropout, precision and label smoothing. Padding is not
counted. Our time includes tokenising; the stock trainer gets its text tokenised beforehand.
"""

from functools import partial

from trainers_support import (
    WARM_UP_STEPS,
    Stopwatch,
    Task,
    in_turns,
    our_pace,
    parser_for,
    read_split,
    report,
    stock_trainer,
    train_until,
)

# Grouping by length goes from long to short in so many batches, so only whole rounds are timed.
ROUND_STEPS = 50


def our_rate(task, seconds, **settings):
    return 1 / our_pace(task, seconds, **settings).seconds


def stock_rate(task, seconds, batch_size):
    trainer, watch, marks = stock_trainer(task, batch_size), Stopwatch(), []

    def is_done(step):
        marks.append(watch.seconds)
        timed = marks[WARM_UP_STEPS - 1 :]
        return len(timed) % ROUND_STEPS == 1 and timed[-1] - timed[0] >= seconds

    train_until(trainer, watch, is_done)
    tokens = sum(trainer.data_collator.target_tokens[WARM_UP_STEPS : len(marks)])
    return tokens / (marks[-1] - marks[WARM_UP_STEPS - 1])


def rows_of(preset, options):
    task = Task.of(preset, read_split(options, "train"))
    stock = {
        f"Seq2SeqTrainer, {size} pairs": partial(stock_rate, task, options.seconds, size)
        for size in options.batch_sizes
    }
    ours = {"hf-lowmt": partial(our_rate, task, options.seconds)}
    for size in options.batch_tokens:
        ours[f"hf-lowmt, batch_tokens {size}"] = partial(ours["hf-lowmt"], batch_tokens=size)
    rates = in_turns(stock | ours)
    best = max(rates[name] for name in stock)
    return [
        {
            "preset": preset,
            "trainer": name,
            "target_tokens_a_second": round(rate),
            "times_the_best_stock": round(rate / best, 2),
        }
        for name, rate in rates.items()
    ]


def main():
    parser = parser_for(__doc__, ("eng_Latn", "kha_Latn"))
    parser.add_argument("--presets", nargs="+", default=["tiny", "small"])
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[16, 32, 64, 128, 256])
    parser.add_argument("--batch-tokens", nargs="+", type=int, default=[], help="more of ours")
    parser.add_argument("--seconds", type=float, default=40, help="the least for each trainer")
    options = parser.parse_args()
    report(options, [row for preset in options.presets for row in rows_of(preset, options)])


if __name__ == "__main__":
    main()
