"""The hyperparameters that decide a COMET score."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError, field_validator

Activation = Literal["Tanh", "Sigmoid", "Softplus", "Softsign", "Mish"]


class CometSettings(BaseModel):
    """The defaults are those of unbabel-comet, on which old checkpoints rely."""

    encoder_model: Literal["XLM-RoBERTa"] = "XLM-RoBERTa"
    pretrained_model: str = "xlm-roberta-large"
    layer: Literal["mix"] | NonNegativeInt = "mix"
    layer_transformation: str = "softmax"
    """Anything but `sparsemax` means softmax."""
    layer_norm: bool = True
    pool: Literal["avg", "max", "cls", "default"] = "avg"
    hidden_sizes: list[PositiveInt] = Field([3072, 1024], min_length=1)
    activations: Activation = "Tanh"
    final_activation: Activation | None = None

    @field_validator("activations", "final_activation", mode="before")
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        return name.title() if isinstance(name, str) else name

    @classmethod
    def of(cls, listed: Mapping[str, Any], saved: Mapping[str, Any]) -> Self:
        """From hparams.yaml and from the weights' file.

        unbabel-comet goes by the saved ones, even where one is missing that the YAML has. It
        heeds only the YAML's mark on models that said sparsemax but were trained with softmax.
        """
        chosen = dict(saved or listed)
        if listed.get("layer_transformation") == "sparsemax_patch":
            chosen["layer_transformation"] = "softmax"
        try:
            return cls.model_validate(chosen)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg']}") from None
