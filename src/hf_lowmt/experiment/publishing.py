"""Carrying out an experiment's `publish` entries."""

from hf_lowmt.errors import InputError
from hf_lowmt.experiment.config.publications import Publication
from hf_lowmt.experiment.data_workflow import each
from hf_lowmt.experiment.describing import corpus_facts, provenance
from hf_lowmt.experiment.plan import Plan
from hf_lowmt.experiment.run_folder import RunFolder
from hf_lowmt.experiment.steps.corpora import corpus_of
from hf_lowmt.experiment.steps.making import ORIGINALS_FILE
from hf_lowmt.experiment.steps.models import transform_of
from hf_lowmt.experiment.steps.step import Work
from hf_lowmt.experiment.workflow import Workflow
from hf_lowmt.hub.corpora import corpus_upload
from hf_lowmt.hub.push import upload_of
from hf_lowmt.uploads.commit import Upload, send


def require_entries(plan: Plan) -> None:
    if not plan.config.publish:
        raise InputError(f"--publish: {plan.name} has no `publish` entry")


def prepare(workflow: Workflow) -> Work[None]:
    """Make the corpora and lexicons that no system has asked for."""
    for entry in workflow.config.publish:
        for _, section, name, _ in entry.references():
            if section != "systems":
                yield from (workflow.lexicon if section == "lexicons" else workflow.cleaned)(name)


def publish(workflow: Workflow, folder: RunFolder, *, dry_run: bool) -> Work[list[str]]:
    """All are put together before any is sent, so that a fault in one stops them all."""
    uploads = []
    for number, entry in enumerate(workflow.config.publish):
        with workflow.at("publish", number):
            uploads.append(((yield from _upload(entry, workflow, folder)), entry))
    return [
        send(upload, public=entry.public, licence=entry.licence, dry_run=dry_run)
        for upload, entry in uploads
    ]


def _upload(entry: Publication, workflow: Workflow, folder: RunFolder) -> Work[Upload]:
    config = workflow.config
    if not (entry.corpus or entry.lexicon):
        path = folder.path / "systems" / entry.system if entry.system else folder.path
        return upload_of(path, entry.to, adapter=entry.adapter, base_model=entry.base_model)
    facts = provenance(workflow.plan, [reference.entry for reference in entry.references()])
    if entry.lexicon:
        names = config.lexicons[entry.lexicon].file_names(config.corpora)
        name = next(name for name in names if entry.language in (None, name.partition(".")[0]))
        lexicon = yield from workflow.lexicon(entry.lexicon)
        return upload_of(lexicon.output / name, entry.to, facts=facts)
    name = str(entry.corpus)
    corpus = corpus_of((yield from workflow.training_text(name)))
    language, read = (
        entry.language or corpus.column_names[0],
        (yield from workflow.read("corpora", name)),
    )
    augment = yield from each(workflow.bound, entry.augment)
    transforms = [transform_of(bound, corpus, language, entry.seed) for bound in augment]
    originals = corpus_of(read, ORIGINALS_FILE) if "read_as" in read.notes else None
    facts |= corpus_facts(config, name, read)
    return corpus_upload(corpus, entry.to, entry.config or name, transforms, facts, originals)
