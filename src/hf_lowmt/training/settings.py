"""A config's `training` settings: the fields of `TranslationArguments` that it may set."""

import dataclasses
import os
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import ConfigDict, PlainValidator, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from hf_lowmt.settings import SettingError, check_keys, faults_of
from hf_lowmt.training.arguments import TranslationArguments

# Fields that would have no effect or would break resuming, by the start of their names.
_REFUSED = {
    "batches are sized by batch_tokens and split by gradient_accumulation_steps": (
        "accelerator_config auto_find_batch_size average_tokens data_seed dataloader_drop_last "
        "dataloader_in_order dataloader_multiprocessing dataloader_persistent label_names "
        "length_column per_device remove_unused sortish train_sampling"
    ),
    "validation is by chrF on the system's `valid` corpus, every eval_steps steps": (
        "batch_eval bf16_full fp16_full eval_accumulation eval_do eval_on_start eval_strategy "
        "eval_use greater_is include_for load_best metric_for predict"
    ),
    "set the system's `decoding` and its init.max_length": "generation_ use_cache",
    "the runner keeps, prunes and resumes from checkpoints by itself": (
        "do_ enable_jit ignore_data_skip local_rank output_dir restore_callback resume_from "
        "run_name save_on save_strategy save_total"
    ),
    "a run uploads nothing": "hub_ push_to_hub",
    "only data-parallel training is supported": "deepspeed fsdp parallelism",
}
# They change what is shown or how fast it goes, not the weights, so changing them retrains nothing.
_COSMETIC = (
    "cuda_graph",
    "dataloader_",
    "ddp_",
    "disable_tqdm",
    "log_",
    "logging_",
    "report_to",
    "save_steps",
)
_LENGTHS = {"max_steps", "num_train_epochs"}
_SCHEDULES_BY_SCORE = ("reduce_lr_on_plateau", "greedy")


def check_training(given: Any) -> dict[str, Any]:
    """The settings with their values converted: YAML reads 3e-4 as text."""
    for key in given if isinstance(given, dict) else ():
        if key in _fields() and (reason := _refusal(key)):
            raise SettingError((key,), f"cannot be set: {reason}")
    check_keys(given, sorted(name for name in _fields() if not _refusal(name)))
    checked = {}
    for key, value in given.items():
        annotation: Any = _fields()[key].type
        adapter = TypeAdapter[Any](annotation, config=ConfigDict(allow_inf_nan=False))
        try:
            checked[key] = to_jsonable_python(adapter.validate_python(value))
        except ValidationError as error:
            raise SettingError((key,), faults_of(error)[0].cause) from None
    return checked


Training = Annotated[dict[str, Any], PlainValidator(check_training)]


def check_together(settings: dict[str, Any], *, is_pretrained: bool) -> None:
    if settings.keys() >= _LENGTHS:
        raise SettingError(
            ("training", "num_train_epochs"),
            "max_steps is set too, and would override it; set one of the two to null",
        )
    if settings.get("lr_scheduler_type") in _SCHEDULES_BY_SCORE:
        raise SettingError(
            ("training", "lr_scheduler_type"),
            "schedules that follow the validation score are not supported; use inverse_sqrt",
        )
    if is_pretrained and settings.get("max_steps") == 0:
        settings = settings | {"max_steps": 1}  # A pretrained model can be scored as it is.
    try:
        TranslationArguments(output_dir=os.curdir, **settings).check_buildable()
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        raise SettingError(("training",), str(error)) from None


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A length in steps replaces one in epochs, and the other way round."""
    replaced = _LENGTHS if _LENGTHS & changes.keys() else set()
    return {key: value for key, value in settings.items() if key not in replaced} | dict(changes)


def settings_that_shape_weights(settings: dict[str, Any]) -> dict[str, Any]:
    """Leaves out those at their default, so that spelling a default out retrains nothing."""
    return {
        key: value
        for key, value in settings.items()
        if value != _fields()[key].default and not key.startswith(_COSMETIC)
    }


@cache
def _fields() -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(TranslationArguments) if field.init}


def _refusal(key: str) -> str | None:
    return next(
        (why for why, keys in _REFUSED.items() if key.startswith(tuple(keys.split()))), None
    )
