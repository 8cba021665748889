"""What fresh noise in each epoch adds to the time of training, beside training on clean text.

python benchmarks/training_noise.py DATA SMALL_LANGUAGE_FILE [--json]

Noise lengthens the sources, which is work for the model. So time is given for each target token,
and for each token of either side. As in a run, each system has a vocabulary of its own text.
"""

from functools import partial
from pathlib import Path

from hf_lowmt import CandidatePool, Imitate, SelectNoise, SpellingModel
from hf_lowmt.corpus.lines import file_lines

from timing_support import in_turns, report
from trainers_support import Task, our_pace, parser_for, read_split


def row_of(name, pace, clean):
    of_either = pace.seconds / (1 + pace.source_tokens)
    clean_of_either = clean.seconds / (1 + clean.source_tokens)
    return {
        "noise": name,
        "source_tokens_a_target_token": round(pace.source_tokens, 3),
        "microseconds_a_target_token": round(1e6 * pace.seconds, 1),
        "of_those_preparing_batches": round(1e6 * pace.seconds_preparing, 1),
        "percent_more_a_target_token": round(100 * (pace.seconds / clean.seconds - 1), 1),
        "percent_more_a_token_of_either_side": round(100 * (of_either / clean_of_either - 1), 1),
    }


def main():
    parser = parser_for(__doc__, ("spa_Latn", "eng_Latn"))
    parser.add_argument("small_language_file", type=Path)
    parser.add_argument("--preset", default="tiny")
    parser.add_argument("--seconds", type=float, default=40, help="for each system")
    options = parser.parse_args()
    columns, source = read_split(options, "train"), options.direction[0]
    texts = columns[source], list(file_lines(options.small_language_file))
    spelling = SpellingModel.learn(*texts)
    noises = {
        "none": [],
        "SelectNoise": [SelectNoise(CandidatePool.from_monolingual(*texts), column=source)],
        "Imitate": [Imitate(spelling, column=source)],
    }
    tasks = {name: Task.of(options.preset, columns, noise) for name, noise in noises.items()}
    # A second clean run shows how exact the measurement is.
    tasks["none, again"] = tasks["none"]
    paces = in_turns({name: partial(our_pace, it, options.seconds) for name, it in tasks.items()})
    report(options, [row_of(name, pace, paces["none"]) for name, pace in paces.items()])


if __name__ == "__main__":
    main()
