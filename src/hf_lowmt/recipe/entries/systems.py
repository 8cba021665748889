"""The entries of `systems`."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.models.freezing import PARTS, STACKS
from hf_lowmt.recipe.entries.augmentations import Augmentations, TokenNoiseSpec
from hf_lowmt.recipe.entries.document import FaultError, Place
from hf_lowmt.recipe.entries.groups import GROUPINGS, group_of, groups_of
from hf_lowmt.recipe.entries.iteration import Iteration
from hf_lowmt.recipe.entries.origins import Dropout, Init
from hf_lowmt.recipe.entries.spec import (
    AS_LIST,
    Directions,
    Language,
    Names,
    Spec,
    among,
)
from hf_lowmt.recipe.entries.training_settings import Training
from hf_lowmt.text.languages import Direction
from hf_lowmt.training.arguments import TranslationArguments


class TrainingCorpus(Spec):
    refers_to: ClassVar = {"corpus": "corpora"}

    corpus: str
    weight: PositiveFloat | None = None
    augment: Augmentations = Field(default_factory=list)


class Decoding(Spec):
    num_beams: PositiveInt = 4
    length_penalty: float = 1.0


class Lora(Spec):
    """Under the names of peft's `LoraConfig`."""

    r: PositiveInt = 16
    lora_alpha: PositiveInt = 32
    lora_dropout: Dropout = 0.0
    target_modules: Literal["all-linear"] | Names = "all-linear"


def _check_frozen(given: Any) -> dict[str, int | None]:
    frozen: dict[str, int | None] = {}
    for item in given if isinstance(given, list) else [given]:
        for part, layers in item.items() if isinstance(item, dict) else [(item, None)]:
            if part not in PARTS:
                raise InputError(f"{unknown('part', part, PARTS)}, {{encoder: N}}, {{decoder: N}}")
            is_count = type(layers) is int and layers > 0 and part in STACKS
            if part in frozen or not (layers is None or is_count):
                raise InputError(
                    f"name {part} once; only the encoder and the decoder take a number of layers"
                )
            frozen[part] = layers
    return frozen


class System(Spec):
    refers_to: ClassVar = {
        "valid": "corpora",
        "tests": "tests",
        "vocabulary": "vocabularies",
        "to_high": "lexicons",
    }
    resolved_keys = ("like",)

    init: Init
    direction: Directions
    train: Annotated[list[TrainingCorpus], AS_LIST, Field(min_length=1)]
    task: Literal["translation", "language_model"] = "translation"
    temperature: Annotated[float, Field(ge=1)] = 1.0
    group_by: Annotated[str, among(GROUPINGS, "grouping")] | None = None
    group: str | None = None
    vocabulary: str | None = None
    related: dict[Language, Language] = Field(default_factory=dict)
    add_characters: bool = True
    freeze: Annotated[dict[str, int | None], PlainValidator(_check_frozen)] = Field(
        default_factory=dict
    )
    lora: Lora | None = None
    token_noise: TokenNoiseSpec = Field(default_factory=TokenNoiseSpec)
    valid: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    seeds: PositiveInt = 1
    training: Training = Field(default_factory=dict)
    iterate: Iteration | None = None
    decoding: Decoding = Field(default_factory=Decoding)
    to_high: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    tests: Annotated[list[str], AS_LIST] | None = None

    @property
    def directions(self) -> list[Direction]:
        """Those that this model is trained on: of a grouped system, those of its group."""
        return list(filter(self.has_in_group, self.direction))

    def has_in_group(self, direction: Direction) -> bool:
        return not self.group_by or group_of(direction, self.direction, self.group_by) == self.group

    @property
    def seed(self) -> int:
        return int(self.training.get("seed", TranslationArguments.seed))

    @property
    def is_language_model(self) -> bool:
        return self.task == "language_model"

    def reads(self, direction: Direction) -> tuple[str, ...]:
        """The languages that a corpus needs for one of its directions."""
        return direction[1:] if self.is_language_model else direction

    def parts(self) -> Iterator[tuple[Place, Spec]]:
        yield (), self
        yield ("init",), self.init
        for number, entry in enumerate(self.train):
            yield ("train", number), entry
            for index, augmentation in enumerate(entry.augment):
                yield ("train", number, "augment", index, augmentation.kind), augmentation
        if self.iterate:
            yield ("iterate",), self.iterate
            if self.iterate.reverse_init:
                yield ("iterate", "reverse_init"), self.iterate.reverse_init

    def reversed(self) -> Self:
        """The other half of an iterated pair. Augmentations are made for the forward source."""
        init = (self.iterate and self.iterate.reverse_init) or self.init
        changes = {
            "init": init,
            "direction": [self.direction[0][::-1]],
            "train": [entry.model_copy(update={"augment": []}) for entry in self.train],
            "iterate": None,
            "to_high": [],
        }
        unsuited: dict[str, object] = (
            {"freeze": {}, "lora": None, "related": {}} if init.preset else {"vocabulary": None}
        )
        return self.model_copy(update=changes | unsuited)

    @model_validator(mode="after")
    def _settings_suit_the_task(self) -> Self:
        if (self.iterate or self.is_language_model) and (len(self.direction) > 1 or self.group_by):
            raise FaultError(("direction",), "`iterate` and a language model take one direction")
        if self.iterate and not self.valid:
            raise FaultError(("iterate",), "needs `valid`, to tell which round is the best")
        if not self.is_language_model:
            return self
        if not (self.init.preset and self.vocabulary):
            cause = "needs init.preset, and a `vocabulary` that is learned on both languages"
            raise FaultError(("task",), f"a language model {cause}")
        is_noised = self.token_noise != TokenNoiseSpec() or any(it.augment for it in self.train)
        if is_noised or self.iterate or self.to_high:
            cause = "takes no augment, token_noise, iterate or to_high"
            raise FaultError(("task",), f"a language model reads no source, so it {cause}")
        return self

    @model_validator(mode="after")
    def _settings_suit_the_origin(self) -> Self:
        if self.vocabulary and not self.init.preset:
            raise FaultError(("vocabulary",), "a pretrained model keeps its own; set this to null")
        for key in ("freeze", "lora", "related") if self.init.preset else ():
            if getattr(self, key):
                raise FaultError((key,), "needs a pretrained model: init.checkpoint or init.system")
        if self.lora and self.init.is_graft:
            raise FaultError(
                ("lora",),
                "an adapter needs one saved model as its base; make the graft a system with "
                "max_steps 0, and give `lora` to a child of that",
            )
        groups = groups_of(self.direction, self.group_by) if self.group_by else []
        if self.group and self.group not in groups:
            raise FaultError(("group",), unknown("group", self.group, dict.fromkeys(groups)))
        return self
