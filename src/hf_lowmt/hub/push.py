"""`push`: telling what a path or an object is, and publishing it."""

from collections.abc import Sequence
from os import PathLike
from os.path import abspath
from pathlib import Path
from statistics import median

from datasets import Dataset

from hf_lowmt.augment.transform import Transform
from hf_lowmt.corpus.lines import DEFAULT_ENCODING
from hf_lowmt.errors import InputError
from hf_lowmt.files import Notes, read_json
from hf_lowmt.finished import LEXICON_FACTS, FinishedRun
from hf_lowmt.hub.corpora import corpus_upload
from hf_lowmt.hub.models import model_upload
from hf_lowmt.lexicon.dictionary import Dictionary
from hf_lowmt.lexicon.showing import load_any
from hf_lowmt.lexicon.storage import Lexicon
from hf_lowmt.models.folder import CONFIG_FILE, settings_in
from hf_lowmt.uploads.commit import Upload, check_repository_id, send

_LONGEST_USUAL_ENTRY = 3
_ACCEPTED = (
    "accepted: a run folder, RUN/systems/NAME, a model's or an adapter's folder, a lexicon's "
    "JSON or TSV, or RUN/corpora/NAME.arrow"
)


def push(
    what: str | PathLike[str] | Dataset | Lexicon,
    repository: str,
    *,
    public: bool = False,
    licence: str | None = None,
    config: str | None = None,
    transforms: Sequence[Transform] = (),
    base_model: str | None = None,
    dry_run: bool = False,
) -> str:
    """Publish with a card, and say what went up.

    Args:
        what: A corpus, a lexicon, or the path of a run, a model, a lexicon or a made corpus.
        repository: As `OWNER/NAME`.
        public: For a new repository.
        licence: The Hub's id for it, such as `cc-by-4.0`.
        config: The name of a corpus within its repository.
        transforms: Applied to a corpus, whose original text goes up too.
        base_model: Where an adapter's or a model's local base is published.
        dry_run: Only list the files.
    """
    check_repository_id(repository)
    if isinstance(what, Dataset):
        upload = corpus_upload(what, repository, config or "default", transforms)
    elif transforms:
        raise InputError("`transforms` apply to a Dataset")
    elif isinstance(what, Lexicon):
        upload = what.upload(repository)
    elif isinstance(what, str | PathLike):
        upload = upload_of(Path(what), repository, config=config, base_model=base_model)
    else:
        raise InputError(
            f"a {type(what).__name__} cannot be pushed; give a Dataset, a lexicon or a path"
        )
    if (config and upload.kind != "dataset") or (base_model and upload.section != "model"):
        raise InputError("a config belongs to a corpus, and a base model to a model or an adapter")
    return send(upload, public=public, licence=licence, dry_run=dry_run)


def upload_of(
    path: Path,
    repository: str,
    *,
    config: str | None = None,
    base_model: str | None = None,
    adapter: bool = False,
    facts: Notes | None = None,
) -> Upload:
    # Links are not followed: a model's place in its run tells which system it is.
    path = Path(abspath(path))  # noqa: PTH100
    if (path / "run.json").is_file():
        path = path / "systems" / FinishedRun(path).recommended_system()
    if (path / "model").is_dir():
        path /= "adapter" if adapter else "model"
    if (path / CONFIG_FILE).is_file():
        folder = path.parent.parent.parent
        run = FinishedRun(folder) if (folder / "contents.json").is_file() else None
        # A system that the recipe no longer has keeps its sources, but not its scores.
        about = settings_in(path.with_name("about.json")) if run else None
        return model_upload(path, repository, base_model, about, run, path.parent.name)
    if not path.is_file():
        raise InputError(f"{path}: there is nothing here to publish; {_ACCEPTED}")
    if path.suffix == ".arrow" and path.with_suffix(".json").is_file():
        originals = path.with_suffix(".originals")
        return corpus_upload(
            Dataset.from_file(str(path)),
            repository,
            config or path.stem,
            facts=read_json(path.with_suffix(".json")),
            originals=Dataset.from_file(str(originals)) if originals.exists() else None,
        )
    if not path.name.lower().endswith((".json", ".tsv", ".csv", ".tsv.gz")):
        raise InputError(f"{path} is not published; {_ACCEPTED}")
    lexicon = load_any(path, DEFAULT_ENCODING)
    # Any table of two columns reads as a dictionary, and a test set must not go up as one.
    lengths = [len(word.split()) for word in lexicon] if isinstance(lexicon, Dictionary) else []
    if lengths and median(lengths) > _LONGEST_USUAL_ENTRY:
        raise InputError(f"{path} holds sentences, not a dictionary; push a corpus as a Dataset")
    recorded = path.parent.parent / LEXICON_FACTS / path.name
    return lexicon.upload(repository, facts or settings_in(recorded))
