"""`hf-lowmt augment`: a transform applied to files, for training with another toolkit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hf_lowmt.cli.options import DictionaryEncoding, Encoding, Seed, given, lines_in
from hf_lowmt.errors import InputError

if TYPE_CHECKING:
    from hf_lowmt.augment.files import Written
    from hf_lowmt.augment.transform import Transform

app = typer.Typer(help="Apply a transform to a corpus and write the result.", no_args_is_help=True)

_COLUMN = "text"

Files = Annotated[
    list[Path],
    typer.Argument(help="The file to change, then any that must stay aligned with it by line."),
]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Where the files go, under the same names, as UTF-8.")
]
Epoch = Annotated[int, typer.Option(min=0, help="Each epoch has other noise.")]
Rate = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LEAST MOST", help="The share of a line's letters to edit."),
]
Lexicon = Annotated[str, typer.Option(metavar="FILE", help="A file, a folder or a Hub id.")]
Lexicons = Annotated[
    list[str], typer.Option(metavar="FILE", help="A file, a folder or a Hub id. Repeat for more.")
]


@app.command()
def select_noise(
    files: Files,
    pool: Lexicon,
    out: Out,
    rate: Rate = None,
    sampling: Literal["greedy", "top-k", "top-p"] = "greedy",
    k: int | None = None,
    p: float | None = None,
    weighting: Literal["counts", "softmax"] = "counts",
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Edit letters as a candidate pool says."""
    from hf_lowmt.augment.select_noise import SelectNoise
    from hf_lowmt.lexicon.candidate_pool import CandidatePool

    settings = given(rate=rate, sampling=sampling, k=k, p=p, weighting=weighting)
    noise = SelectNoise(CandidatePool.load(pool), column=_COLUMN, seed=seed, **settings)
    _rewrite(noise.for_epoch(epoch), files, out, encoding)


@app.command()
def random_noise(
    files: Files,
    out: Out,
    alphabet: Annotated[str | None, typer.Option(help="By default that of the file.")] = None,
    rate: Rate = None,
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Edit letters at random."""
    from hf_lowmt.augment.random_noise import RandomNoise, alphabet_of

    letters = alphabet_of(lines_in(files[:1], encoding)) if alphabet is None else alphabet
    noise = RandomNoise(letters, column=_COLUMN, seed=seed, **given(rate=rate))
    _rewrite(noise.for_epoch(epoch), files, out, encoding)


@app.command()
def imitate(
    files: Files,
    spelling: Lexicons,
    out: Out,
    strength: Annotated[float | None, typer.Option(help="The chance for each word.")] = None,
    untouched: Annotated[float | None, typer.Option(help="The share of lines to leave.")] = None,
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Make a big language read like its small neighbour."""
    from hf_lowmt.augment.imitate import Imitate
    from hf_lowmt.lexicon.spelling.model import SpellingModel

    settings = given(strength=strength, untouched=untouched)
    imitation = Imitate(map(SpellingModel.load, spelling), column=_COLUMN, seed=seed, **settings)
    _rewrite(imitation.for_epoch(epoch), files, out, encoding)


@app.command()
def to_high(files: Files, spelling: Lexicon, out: Out, encoding: Encoding = "utf-8") -> None:
    """Make a small language read like its big neighbour."""
    from hf_lowmt.augment.files import rewrite_files
    from hf_lowmt.lexicon.spelling.model import SpellingModel

    _report(rewrite_files(SpellingModel.load(spelling).to_high, files, out, encoding), out)


@app.command()
def replace_words(
    files: Files,
    dictionary: Lexicons,
    out: Out,
    probability: Annotated[float, typer.Option(help="The chance for each word.")] = 1.0,
    min_share: Annotated[
        float, typer.Option(help="Drop a line, from all files, if fewer of its words changed.")
    ] = 0.0,
    dictionary_encoding: DictionaryEncoding = "utf-8",
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Replace words by their translations."""
    from hf_lowmt.augment.files import replace_in_files
    from hf_lowmt.augment.replace_words import ReplaceWords
    from hf_lowmt.lexicon.dictionary import Dictionary

    dictionaries = [Dictionary.load(it, encoding=dictionary_encoding) for it in dictionary]
    replace = ReplaceWords(dictionaries, column=_COLUMN, probability=probability, seed=seed)
    _report(replace_in_files(replace.for_epoch(epoch), min_share, files, out, encoding), out)


@app.command()
def word_noise(
    files: Files,
    out: Out,
    delete: Annotated[float | None, typer.Option(help="The share of words.")] = None,
    mask: Annotated[float | None, typer.Option(help="The share of words.")] = None,
    swap: Annotated[int | None, typer.Option(help="How far a word may move.")] = None,
    mask_token: str | None = None,
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Delete, mask and move words."""
    from hf_lowmt.augment.word_noise import WordNoise

    settings = given(delete=delete, mask=mask, swap=swap, mask_token=mask_token)
    _rewrite(WordNoise(_COLUMN, seed=seed, **settings).for_epoch(epoch), files, out, encoding)


@app.command()
def add_phrase_pairs(
    files: Annotated[list[Path], typer.Argument(help="The source file, then the target file.")],
    table: Lexicon,
    out: Out,
    per_sentence: Annotated[float | None, typer.Option(help="By default all that it has.")] = None,
    seed: Seed = 0,
    epoch: Epoch = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Follow each sentence pair with the phrase pairs that stand in it."""
    from hf_lowmt.augment.add_phrase_pairs import AddPhrasePairs
    from hf_lowmt.augment.files import add_to_files
    from hf_lowmt.lexicon.phrases.table import PhraseTable

    if len(files) != 2:
        raise InputError(f"{len(files)} file(s); give the source file and the target file")
    add = AddPhrasePairs(PhraseTable.load(table), per_sentence=per_sentence, seed=seed)
    _report(add_to_files(add.for_epoch(epoch), files, out, encoding), out)


def _rewrite(transform: "Transform", files: list[Path], out: Path, encoding: str) -> None:
    from hf_lowmt.augment.files import rewrite_files

    _report(rewrite_files(transform.rewrite, files, out, encoding), out)


def _report(written: "Written", out: Path) -> None:
    typer.echo(f"{written.counts}; {written.lines:,} lines a file are in {out}")
