"""Carrying out a recipe's `publish` entries."""

from hf_lowmt.errors import InputError
from hf_lowmt.hub.corpora import corpus_upload
from hf_lowmt.hub.push import upload_of
from hf_lowmt.hub.upload import Upload, send
from hf_lowmt.recipe.describing import corpus_facts
from hf_lowmt.recipe.entries.graph import Entry
from hf_lowmt.recipe.entries.loading import Plan
from hf_lowmt.recipe.entries.publications import Publication
from hf_lowmt.recipe.provenance import provenance
from hf_lowmt.recipe.run_folder import RunFolder
from hf_lowmt.recipe.steps.data_steps import dataset_of
from hf_lowmt.recipe.steps.making import ORIGINALS_FILE
from hf_lowmt.recipe.steps.run_steps import Steps


def require_entries(plan: Plan) -> None:
    if not plan.recipe.publish:
        raise InputError(f"--publish: {plan.document.path} has no `publish` entry")


def publish(steps: Steps, folder: RunFolder, *, dry_run: bool) -> list[str]:
    """All are put together before any is sent, so that a fault in one stops them all."""
    uploads = []
    for number, entry in enumerate(steps.recipe.publish):
        with steps.plan.at("publish", number):
            uploads.append((_upload(entry, steps, folder), entry))
    return [
        send(upload, public=entry.public, licence=entry.licence, dry_run=dry_run)
        for upload, entry in uploads
    ]


def prepare(steps: Steps) -> None:
    """Make the corpora and lexicons that no system has asked for."""
    for entry in steps.recipe.publish:
        for section, name in _needs(entry):
            (steps.training_text if section == "corpora" else steps.lexicon)(name)


def _needs(entry: Publication) -> list[Entry]:
    named = [("corpora", entry.corpus), ("lexicons", entry.lexicon)]
    named += [it[1:] for method in entry.augment for it in method.references()]
    return [Entry(section, name) for section, name in named if name]


def _upload(entry: Publication, steps: Steps, folder: RunFolder) -> Upload:
    facts = provenance(steps.plan, _needs(entry))
    if entry.lexicon:
        files = steps.lexicon_files(entry.lexicon)
        [file, *_] = (it for it in files if entry.language in (None, it.stem))
        return upload_of(file, entry.to, facts=facts)
    if not entry.corpus:
        system = entry.system and folder.path / "systems" / entry.system
        return upload_of(
            system or folder.path, entry.to, adapter=entry.adapter, base_model=entry.base_model
        )
    corpus, read = steps.corpus(entry.corpus), steps.read("corpora", entry.corpus)
    language = entry.language or corpus.column_names[0]
    transforms = [method.build(steps, corpus, language, entry.seed) for method in entry.augment]
    originals = dataset_of(read, ORIGINALS_FILE) if "read_as" in read.notes else None
    facts |= corpus_facts(entry.corpus, steps)
    config = entry.config or entry.corpus
    return corpus_upload(corpus, entry.to, config, transforms, facts, originals)
