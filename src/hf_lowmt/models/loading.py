"""Opening a checkpoint of any family."""

from os import PathLike

from transformers import GenerationConfig, PreTrainedModel

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.files import read_json
from hf_lowmt.models.families.base import Family
from hf_lowmt.models.families.generic import Generic
from hf_lowmt.models.families.indictrans import IndicTrans2
from hf_lowmt.models.families.m2m100 import M2M100, NLLB
from hf_lowmt.models.families.marian import Marian
from hf_lowmt.models.families.preset import PresetFamily
from hf_lowmt.models.folder import ADAPTER_SETTINGS, CONFIG_FILE, explained, files_of, refuse_export
from hf_lowmt.models.lora import load_adapted
from hf_lowmt.models.record import Record

# The first that recognises a checkpoint takes it.
FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (PresetFamily, IndicTrans2, Marian, NLLB, M2M100, Generic)
}


def open_family(location: str | PathLike[str], revision: str | None = None) -> Family:
    """A checkpoint's settings and vocabularies, without its weights."""
    folder = files_of(location, revision)
    with explained(location):
        if not isinstance(config := read_json(folder / CONFIG_FILE), dict):
            raise InputError(f"{location}: {CONFIG_FILE} holds no settings")
        record = Record.of(config, location)
        name = record.family or next(
            it for it in FAMILIES if FAMILIES[it].recognises(folder, config)
        )
        if name not in FAMILIES:
            raise InputError(f"{location}: {unknown('family', name, FAMILIES)}; upgrade hf-lowmt")
        family = FAMILIES[name](folder, record)
        if "model_type" in config:
            family.load_config(folder)
        _ = family.vocabularies
    return family


def load_model(
    location: str | PathLike[str], opened: Family | None = None
) -> tuple[PreTrainedModel, Family]:
    """Load a model or an adapter, without running its code or reading a pickle."""
    family = opened or open_family(location)
    refuse_export(location, family.config)
    if (family.folder / ADAPTER_SETTINGS).is_file():
        model = load_adapted(family, str(location))
        model.generation_config = GenerationConfig.from_pretrained(family.folder)
    else:
        model = family.load_weights(str(location), family.load_config(family.folder))
    return model.eval(), family
