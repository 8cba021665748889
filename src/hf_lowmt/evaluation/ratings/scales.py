"""What raters are asked."""

from dataclasses import dataclass

GRADES = range(1, 6)


@dataclass(frozen=True)
class Criterion:
    name: str
    question: str
    levels: tuple[str, str, str, str, str]

    @property
    def heading(self) -> str:
        return f"{self.name.capitalize()} (1-5)"


_MEANING = Criterion(
    "meaning",
    "Does the translation mean what the source means? Faults of grammar and spelling count only "
    "where they change the meaning.",
    (
        "It says something else. At most the topic or a few details are the same.",
        "Part of the meaning is there, but something important is wrong, missing or added.",
        "The main meaning is the same. Only unimportant details differ.",
        "The meaning is the same, but the emphasis, tone or style is not.",
        "The meaning, the tone and the style are all the same.",
    ),
)
_ADEQUACY = Criterion(
    "adequacy",
    "How much of the meaning does the translation keep, however well or badly it reads?",
    ("None of it.", "A little of it.", "About half of it.", "Most of it.", "All of it."),
)
_FLUENCY = Criterion(
    "fluency",
    "How well does the translation read by itself, whether or not its meaning is right?",
    (
        "It cannot be understood, or is in the wrong language.",
        "It is broken and hard to follow.",
        "It can be followed, but has clear faults.",
        "It reads well, with small faults.",
        "A native speaker could have written it.",
    ),
)
SCALES = {"xsts": (_MEANING,), "adequacy-fluency": (_ADEQUACY, _FLUENCY)}

ADVICE = (
    "Each row of the sheet 'Ratings' holds a sentence and one translation of it. Rate each "
    "translation with a whole number from 1 (worst) to 5 (best).",
    "A sentence may come again with another translation. The order is random. Judge each row by "
    "itself, and do not discuss it with other raters.",
    "Give an empty translation 1. If you cannot judge a row, leave its rating empty.",
    "You may sort whole rows and write comments. Do not change the IDs, the texts or the headings.",
)
REFERENCE_ADVICE = (
    "The reference is one good translation, there to help you with the meaning. Other wordings "
    "can be as good."
)
