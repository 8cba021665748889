"""The corpora and the systems that a round of iterative back-translation stands for."""

from collections.abc import Iterator

from hf_lowmt.experiment.config.experiment import Experiment
from hf_lowmt.experiment.config.made_corpora import BackTranslation, MadeCorpus, Synthesis
from hf_lowmt.experiment.config.systems import Iteration, System, SystemInit, TrainingCorpus
from hf_lowmt.synthesis.iteration import Candidate
from hf_lowmt.training.settings import overridden


def real_corpora(experiment: Experiment, system: System) -> list[str]:
    """Those that are read from files, unless all are made."""
    names = list(dict.fromkeys(entry.corpus for entry in system.train))
    return [name for name in names if not isinstance(experiment.corpora[name], MadeCorpus)] or names


def synthetic_corpora(
    experiment: Experiment, iteration: Iteration, real: list[str], translator: Candidate
) -> Iterator[tuple[str | None, MadeCorpus]]:
    """One for each ratio."""
    read, written = translator.direction
    text = next(name for name in iteration.text if read in experiment.corpora[name].languages)
    for ratio in iteration.ratios_of(text):
        maker = BackTranslation.model_construct(
            **{key: value for key, value in iteration if key in Synthesis.model_fields},
            text=text,
            system=translator.system,
            direction=translator.direction,
            ratio=ratio,
            real=real if ratio else [],
        )
        yield ratio, MadeCorpus.model_construct(back_translate=maker, languages=[written, read])


def system_of_round(
    first: System,
    iteration: Iteration,
    best: Candidate,
    corpus: str,
    real: list[str],
    synthetic_rows: int,
    real_rows: int,
) -> System:
    """The `first` with a synthetic `corpus`, whose pairs are drawn as often as the `real` ones."""
    weight = None
    if any(entry.weight for entry in first.train):
        total = sum(entry.weight or 1 for entry in first.train if entry.corpus in real)
        weight = total * synthetic_rows / real_rows
    changes: dict[str, object] = {
        "train": [*first.train, TrainingCorpus(corpus=corpus, weight=weight, augment=[])],
        "training": overridden(first.training, iteration.training),
    }
    if iteration.keep_weights:
        changes |= {"init": SystemInit(system=best.system), "vocabulary": None}
    return first.model_copy(update=changes)
