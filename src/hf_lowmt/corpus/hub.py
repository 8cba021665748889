"""Reading a dataset of the Hugging Face Hub as a corpus."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from datasets import Dataset, load_dataset
from datasets.exceptions import DatasetsError
from huggingface_hub import HfApi
from huggingface_hub.file_download import REGEX_COMMIT_HASH

from hf_lowmt.corpus.cleaning import BLANK
from hf_lowmt.corpus.reading import require_rows
from hf_lowmt.corpus.rows import Row, RowCounts, build_corpus, rows_of
from hf_lowmt.errors import InputError, unknown
from hf_lowmt.text.languages import check_codes, is_name_for


def read_hub_corpus(
    repository: str,
    languages: Iterable[str] | Mapping[str, str],
    *,
    config: str | None = None,
    split: str = "train",
    revision: str | None = None,
    counts: RowCounts | None = None,
) -> Dataset:
    """Read a Hub dataset, flattening its `translation` column if it has one.

    `languages` lists codes where the columns are named after their language (`es`, `spa_Latn`),
    and otherwise maps each code to its column.
    """
    codes = check_codes(languages)
    named = languages if isinstance(languages, Mapping) else {}
    rows = hub_rows(repository, {code: named.get(code) for code in codes}, config, split, revision)
    corpus = build_corpus(rows, codes, BLANK, counts)
    require_rows(corpus, repository)
    return corpus


def hub_rows(
    repository: str,
    columns: Mapping[str, str | None],
    config: str | None,
    split: str,
    revision: str | None,
) -> Iterator[Row]:
    with _explained(repository):
        table = load_dataset(repository, config, split=split, revision=revision).flatten()
    found = [_column_of(*wanted, table.column_names, repository) for wanted in columns.items()]
    for row in rows_of(table, found):
        yield tuple(cell.strip() for cell in row)


def commit_of(repository: str, revision: str | None) -> str:
    """The commit that a branch or tag points to now. A commit itself needs no network."""
    if revision and REGEX_COMMIT_HASH.match(revision):
        return revision
    with _explained(repository):
        return str(HfApi().dataset_info(repository, revision=revision).sha)


def _column_of(code: str, wanted: str | None, columns: Sequence[str], repository: str) -> str:
    short = {column: column.removeprefix("translation.") for column in columns}
    if wanted is None:
        found = [column for column in columns if is_name_for(short[column], code)]
    else:
        found = [column for column in columns if wanted in (column, short[column])]
    if len(found) == 1:
        return found[0]
    if wanted is not None and not found:
        raise InputError(f"{repository}: {unknown('column', wanted, short.values())}")
    raise InputError(
        f"{repository}: cannot tell which column holds {code}; name it as {{{code}: COLUMN}}; "
        f"accepted: {', '.join(found or columns)}"
    )


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, DatasetsError) as error:
        raise InputError(f"the Hub dataset {repository} cannot be loaded: {error}") from error
