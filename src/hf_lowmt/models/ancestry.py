"""What a model was trained on. One from 74aeae8 does not say, but its run folder still may."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

import yaml

from hf_lowmt.corpus.rows import open_rows, rows_of
from hf_lowmt.errors import InputError
from hf_lowmt.files import digest_value, read_json
from hf_lowmt.models.folder import CONFIG_FILE, Record, files_of
from hf_lowmt.models.seen import PUBLIC_FILE, Seen


def seen_by(location: str | PathLike[str], revision: str | None = None) -> Seen:
    """Of a model and its ancestors. It is empty for a checkpoint from elsewhere."""
    folder = files_of(location, revision, PUBLIC_FILE)
    if (folder / PUBLIC_FILE).is_file():
        return Seen.load(folder)
    record = Record.of(read_json(folder / CONFIG_FILE), folder)
    unknown = Seen(unknown_languages=frozenset([*record.sources, *record.targets]))
    store = folder.resolve().parent.parent
    if not (record.directions and (store.parent / "run.json").is_file()):
        return unknown
    steps = {file.parent: read_json(file) for file in store.glob("*/step.json")}
    # All of the folder's training text. The third input is the cleaning, which validation lacks.
    corpora = (
        open_rows(step / "output/corpus.arrow")
        for step, stored in steps.items()
        if step.match("clean-*") and len(stored["inputs"]) == 4 and stored["inputs"][2]
    )
    seen = Seen.of(row for corpus in corpora for row in rows_of(corpus))
    own = {digest_value(stored["files"]) for stored in steps.values()}
    bases = {stored["inputs"][0] for step, stored in steps.items() if step.match("extension-*")}
    if bases <= own:
        return seen
    with suppress(InputError, RecursionError, yaml.YAMLError):
        if checkpoints := _checkpoints_in_recipes(store.parent):
            for checkpoint in (
                name for name in checkpoints if not Path(name).is_relative_to(store)
            ):
                seen |= seen_by(checkpoint)
            return seen
    return seen | unknown


def _checkpoints_in_recipes(run: Path) -> set[str]:
    """`hf-lowmt train` left each of its recipes there."""
    found = set()
    for file in run.glob("recipe.yaml*"):
        match yaml.safe_load(file.read_bytes()):
            case {"systems": {"trained": {"init": {"checkpoint": str(checkpoint)}}}}:
                found.add(checkpoint)
    return found
