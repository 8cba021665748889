"""The characters of a corpus that a checkpoint lacks."""

from datasets import Dataset

from hf_lowmt.corpus.rows import in_columns, rows_of
from hf_lowmt.models.audit import Audit
from hf_lowmt.models.families.processor import Processor


def missing_characters(corpus: Dataset, processor: Processor) -> dict[str, dict[str, int]]:
    """For each language. The first is taken as the source, and the others as targets."""
    found = {}
    for number, code in enumerate(corpus.column_names):
        audit = Audit(processor, "target" if number else "source")
        for (texts,) in in_columns(rows_of(corpus, [code])):
            audit.add(list(texts), code)
        found[code] = dict((audit.missing() + audit.normalized_away()).most_common())
    return found
