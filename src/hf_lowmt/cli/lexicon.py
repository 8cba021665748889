"""`hf-lowmt lexicon`: learning, showing and scoring lexicons."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hf_lowmt.cli.options import (
    AsJson,
    DictionaryEncoding,
    Encoding,
    Language,
    Pairs,
    Seed,
    Sheet,
    given,
    headers_by_code,
    lines_in,
)
from hf_lowmt.errors import InputError

app = typer.Typer(help="Learn, show and score lexicons.", no_args_is_help=True)


def _files(help_: str) -> Any:
    return typer.Option(metavar="FILE", help=f"{help_}, a sentence a line. Repeat it for more.")


def _pair_files(language: str) -> Any:
    help_ = f"Sentences of the {language} language, then their translations into a third."
    return typer.Option(metavar="FILE FILE", help=help_)


Out = Annotated[Path, typer.Option(metavar="FILE", help="A new file for the result.")]
High = Annotated[list[Path], _files("Text of the big language")]
Low = Annotated[list[Path], _files("Text of the small language")]


@app.command()
def pool(
    high: High,
    low: Low,
    out: Out,
    parallel: Annotated[
        bool, typer.Option("--parallel", help="The files translate each other, line by line.")
    ] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Learn SelectNoise's candidate pool."""
    from hf_lowmt.lexicon.candidate_pool import CandidatePool

    _require_new(out)
    learn = CandidatePool.from_parallel if parallel else CandidatePool.from_monolingual
    _save(learn(lines_in(high, encoding), lines_in(low, encoding)), out)


@app.command()
def spelling(high: High, low: Low, out: Out, encoding: Encoding = "utf-8") -> None:
    """Learn how a small language differs from its big neighbour, from untranslated text."""
    from hf_lowmt.lexicon.spelling.model import SpellingModel

    _require_new(out)
    _save(SpellingModel.learn(lines_in(high, encoding), lines_in(low, encoding)), out)


@app.command()
def phrases(
    files: Pairs,
    source: Language,
    target: Language,
    out: Out,
    max_length: Annotated[int | None, typer.Option(help="Words a side.")] = None,
    min_count: int | None = None,
    min_probability: float | None = None,
    min_inverse_probability: float | None = None,
    moses: Annotated[bool, typer.Option("--moses", help="Write Moses' format, not JSON.")] = False,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Extract a phrase table from sentence pairs."""
    from hf_lowmt.corpus.reading import read_corpus
    from hf_lowmt.corpus.rows import RowCounts
    from hf_lowmt.lexicon.phrases.table import PhraseTable

    _require_new(out)
    source, target = languages = headers_by_code([source, target])
    corpus, counts = read_corpus(files, languages, encoding=encoding, sheet=sheet), RowCounts()
    settings = given(
        max_length=max_length,
        min_count=min_count,
        min_probability=min_probability,
        min_inverse_probability=min_inverse_probability,
    )
    table = PhraseTable.extract(corpus, source, target, seed=seed, counts=counts, **settings)
    typer.echo(f"phrase pairs: {counts}", err=True)
    _save(table, out, "to_moses" if moses else "save")


@app.command()
def dictionary(
    out: Out,
    source: Annotated[list[Path] | None, _files("Text of the source language")] = None,
    target: Annotated[list[Path] | None, _files("Text of the target language")] = None,
    source_pairs: Annotated[tuple[Path, Path] | None, _pair_files("source")] = None,
    target_pairs: Annotated[tuple[Path, Path] | None, _pair_files("target")] = None,
    method: Literal["combined", "paper"] = "combined",
    architecture: Annotated[
        Literal["skipgram", "cbow"] | None, typer.Option(help="Of the vectors to learn.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Of the vectors to learn.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Of the vectors to learn.")] = None,
    vectors: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="FILE FILE", help="Your own .vec files: the source's, the target's."),
    ] = None,
    adversarial: Annotated[
        tuple[int, int, int] | None,
        typer.Option(metavar="EPOCHS STEPS WIDTH", help="For the paper's method."),
    ] = None,
    max_words: Annotated[int | None, typer.Option(help="Of each language.")] = None,
    min_count: Annotated[int | None, typer.Option(help="Rarer words are left out.")] = None,
    min_confidence: Annotated[float | None, typer.Option(help="Of an entry.")] = None,
    seed: Seed = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Induce a dictionary between two close languages, from untranslated text."""
    from hf_lowmt.corpus.cleaning import BLANK
    from hf_lowmt.corpus.rows import build_corpus
    from hf_lowmt.corpus.texts import aligned_lines
    from hf_lowmt.lexicon.dictionary import Dictionary
    from hf_lowmt.lexicon.dictionary_file import check_name
    from hf_lowmt.lexicon.induction.adversarial import Adversarial
    from hf_lowmt.lexicon.induction.vectors import FastText

    _require_new(out)
    check_name(out)
    if (learning := given(architecture=architecture, size=size, epochs=epochs)) and vectors:
        raise InputError(f"--{next(iter(learning))} is to learn vectors; --vectors brings them")
    pairs = {
        f"{name}_pairs": build_corpus(aligned_lines(files, encoding), [name, "third"], BLANK, None)
        for name, files in {"source": source_pairs, "target": target_pairs}.items()
        if files
    }
    induced = Dictionary.induce(
        lines_in(source, encoding) if source else None,
        lines_in(target, encoding) if target else None,
        method=method,
        vectors=vectors or FastText(**learning),
        adversarial=adversarial and Adversarial(*adversarial),
        min_count=min_count,
        min_confidence=min_confidence,
        seed=seed,
        **given(max_words=max_words),
        **pairs,
    )
    _save(induced, out)


@app.command()
def show(
    file: Annotated[Path, typer.Argument(help="A lexicon of any kind.")],
    words: Annotated[
        list[str] | None, typer.Argument(help="What to look up, in place of a summary.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Show the gist of a pool, a spelling model, a phrase table or a dictionary."""
    from hf_lowmt.lexicon.showing import load_any, looked_up

    lexicon = load_any(file, encoding)
    typer.echo("\n".join(looked_up(lexicon, it) for it in words) if words else repr(lexicon))


@app.command()
def score(
    file: Annotated[str, typer.Argument(help="A dictionary: a file, a folder or a Hub id.")],
    reference: Annotated[str, typer.Option(metavar="FILE", help="The right translations.")],
    source: Annotated[list[Path] | None, _files("Score only the words of this text")] = None,
    target: Annotated[list[Path] | None, _files("And with a translation in this text")] = None,
    min_count: Annotated[int, typer.Option(min=1, help="In those texts.")] = 5,
    as_json: AsJson = False,
    dictionary_encoding: DictionaryEncoding = "utf-8",
    encoding: Encoding = "utf-8",
) -> None:
    """Give a dictionary's precision at 1. A word without an entry counts as copied."""
    from hf_lowmt.lexicon.dictionary import Dictionary
    from hf_lowmt.lexicon.precision import attested_words, score_dictionary

    if bool(source) != bool(target):
        raise InputError("--source and --target go together; give both, or neither")
    scored = Dictionary.load(file, encoding=dictionary_encoding)
    right = Dictionary.load(reference, encoding=encoding)
    words = None
    if source and target:
        texts = lines_in(source, encoding), lines_in(target, encoding)
        words = attested_words(right, *texts, min_count)
    found = score_dictionary(scored, right, words)
    typer.echo(json.dumps(asdict(found), indent=2) if as_json else found)


def _require_new(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists, and may hold corrections; give --out a new file")
    folder = next(it for it in out.absolute().parents if it.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{out} cannot be written: {folder} is no folder that you can write to")


def _save(lexicon: object, out: Path, how: str = "save") -> None:
    getattr(lexicon, how)(out)
    typer.echo(f"{lexicon!r}\nIt is in {out}")
