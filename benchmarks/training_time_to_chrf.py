"""Training time until a validation chrF, of our trainer, `Seq2SeqTrainer` and joeynmt.

python benchmarks/training_time_to_chrf.py DATA [--joeynmt ITS_PYTHON] [--json]

All get the preset's architecture, vocabulary, initialisation, label smoothing, precision and
learning rates. Only "hf-lowmt, muon" has an optimizer other than Adam. Neither start-up nor
validation is counted, and only our time includes tokenising.
joeynmt needs an environment of its own: pip install joeynmt==2.3.0 importlib_metadata
"""

import json
import logging
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen

from sacrebleu import corpus_chrf

from hf_lowmt import Translator
from hf_lowmt.files import write_json
from hf_lowmt.models.vocabulary import SPECIAL_TOKENS

from timing_support import Stopwatch, in_turns, pass_turn, report
from trainers_support import (
    Task,
    new_folder,
    our_trainer,
    parser_for,
    read_split,
    stock_trainer,
    train_until,
)


@dataclass
class Curve:
    """One trainer's validation scores, until the goal or the limit in seconds."""

    sources: list[str]
    references: list[str]
    goal: float
    every: int
    limit: float
    points: list[dict] = field(default_factory=list)

    def is_done(self, step, seconds, translate):
        if step % self.every and seconds < self.limit:
            return False
        chrf = corpus_chrf(translate(), [self.references]).score
        self.points.append({"step": step, "seconds": round(seconds, 1), "chrf": round(chrf, 2)})
        return chrf >= self.goal or seconds >= self.limit


def train(make_trainer, task, curve):
    logging.disable(logging.WARNING)  # An early model's translations run into the length limit.
    trainer, watch = make_trainer(task), Stopwatch()

    def translate():
        translator = Translator.from_model(trainer.model, task.processor)
        return translator.translate(curve.sources, num_beams=1, batch_size=64)

    def is_done(step):
        with watch.paused():
            return curve.is_done(step, watch.seconds, translate)

    train_until(trainer, is_done)
    return curve.points


def train_joeynmt(options, settings, task, curve):
    folder, vocabulary = new_folder(), task.processor.vocabularies["target"]
    valid = task.processor.encode_pairs(curve.sources, curve.references, task.dataset.direction)
    for split, sides in {"train": task.encoded, "valid": valid}.items():
        for side, rows in zip(("source", "target"), sides, strict=True):
            # It adds an end of sentence, and four special tokens, of its own.
            write_lines(folder / f"{split}.{side}", (" ".join(map(str, it[:-1])) for it in rows))
    write_lines(folder / "vocabulary", map(str, range(len(SPECIAL_TOKENS), len(vocabulary.ids))))
    training = settings_for_joeynmt(our_trainer(task, **settings)) | {
        "batch_size": options.batch_sizes[0],
        "parts": options.joeynmt_parts,
    }
    write_json(folder / "settings.json", {"preset": asdict(task.preset), "training": training})
    command = [options.joeynmt, Path(__file__).with_name("training_joeynmt.py"), folder]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as peer:

        def translate():
            print("translate", file=peer.stdin)
            return vocabulary.decode(json.loads(peer.stdout.readline()))

        for step, seconds in enumerate(peer.stdout, 1):
            is_due = step >= options.joeynmt_from or float(seconds) >= curve.limit
            if is_due and curve.is_done(step, float(seconds), translate):
                peer.kill()
                break
            pass_turn()
            print("go on", file=peer.stdin)
    if peer.returncode > 0:
        raise SystemExit("joeynmt failed")
    return curve.points


def settings_for_joeynmt(ours):
    args = ours.args
    ours.create_optimizer_and_scheduler(args.max_steps)
    factor = ours.lr_scheduler.lr_lambdas[0]
    return {
        "rates": [args.learning_rate * factor(step) for step in range(args.max_steps + 1)],
        "learning_rate": args.learning_rate,
        "adam_betas": [args.adam_beta1, args.adam_beta2],
        "label_smoothing": args.label_smoothing_factor,
        "init_std": ours.model.config.init_std,
        "bf16": args.bf16,
        "seed": args.seed,
    }


def write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines))


def rows_of(curves, goal):
    """A trainer that never gets there has its last validation, and `reached` false."""
    ends = {name: points[-1] for name, points in curves.items()}
    ours = {name: end["seconds"] for name, end in ends.items() if name.startswith("hf-lowmt")}
    return [
        {"trainer": name, "reached": end["chrf"] >= goal, **end}
        | {f"times {own}": round(end["seconds"] / seconds, 2) for own, seconds in ours.items()}
        for name, end in ends.items()
    ]


def main():
    parser = parser_for(__doc__, ("eng_Latn", "kha_Latn"))
    parser.add_argument("--joeynmt", type=Path, help="the Python of an environment that has it")
    parser.add_argument("--joeynmt-parts", type=int, default=4, help="fewer leave more padding")
    parser.add_argument("--joeynmt-from", type=int, default=1, help="its first step to validate")
    parser.add_argument("--preset", default="tiny")
    parser.add_argument("--chrf", type=float, default=24)
    # Grouping by length goes from long to short in 50 steps. At a multiple of that, the stock
    # trainer would always be validated just after the shortest pairs, and score far lower.
    parser.add_argument("--every", type=int, default=110, help="steps between validations")
    parser.add_argument("--only", default="", help="the start of the names of the trainers to run")
    parser.add_argument(
        "--batch-sizes", type=int, nargs="+", default=[32, 64], help="pairs; joeynmt gets the first"
    )
    parser.add_argument("--settings", type=json.loads, default={}, help="for all trainers, as JSON")
    parser.add_argument("--thinning", type=int, default=2, help="validate on every n-th pair")
    parser.add_argument("--limit", type=float, default=1_200, help="seconds for each trainer")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    task = Task.of(options.preset, read_split(options, "train"))
    pairs = list(zip(*read_split(options, "valid").values(), strict=True))[:: options.thinning]
    # Sorted for joeynmt, which does not sort what it translates.
    sides = zip(*sorted(pairs, key=lambda pair: len(pair[0])), strict=True)
    curve = Curve(*map(list, sides), options.chrf, options.every, options.limit)
    settings = options.settings | {"seed": options.seed}
    trainers = {
        "hf-lowmt": partial(our_trainer, **settings),
        "hf-lowmt, muon": partial(our_trainer, muon=True, **settings),
    }
    for size in options.batch_sizes:
        trainers[f"Seq2SeqTrainer, {size} pairs"] = partial(
            stock_trainer, batch_size=size, **settings
        )
    jobs = {name: partial(train, trainer, task, curve) for name, trainer in trainers.items()}
    if options.joeynmt:
        jobs["joeynmt"] = partial(train_joeynmt, options, settings, task, curve)
    curves = in_turns({name: job for name, job in jobs.items() if name.startswith(options.only)})
    report(
        options, rows_of(curves, options.chrf), chrf=options.chrf, settings=settings, curves=curves
    )


if __name__ == "__main__":
    main()
