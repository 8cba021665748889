"""The steps that make a corpus from a model's translations or from a lexicon."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from hf_lowmt.augment.replace_words import ReplaceWords
from hf_lowmt.corpus.rows import RowCounts, rows_of, write_rows
from hf_lowmt.decoding.translator import Translator
from hf_lowmt.files import Notes
from hf_lowmt.lexicon.dictionary import Dictionary
from hf_lowmt.lexicon.phrases.table import PhraseTable
from hf_lowmt.recipe.entries.made_corpora import (
    BackTranslation,
    MadeCorpus,
    PhrasePairs,
    WordReplacement,
    synthetic_rows_for,
)
from hf_lowmt.recipe.steps.data_steps import DataSteps, dataset_of, write_corpus
from hf_lowmt.recipe.steps.store import Step
from hf_lowmt.synthesis.back_translation import synthetic_rows
from hf_lowmt.synthesis.filters import drop_rules
from hf_lowmt.synthesis.shards import Shards

logger = logging.getLogger(__name__)

ORIGINALS_FILE, ORIGINAL = "originals.arrow", "original"
"""A replaced corpus with one more column: the text before it was replaced."""


def phrase_pairs_step(corpus: MadeCorpus, maker: PhrasePairs, data: DataSteps) -> Step:
    table, [file] = data.lexicon(maker.table), data.lexicon_files(maker.table)

    def build(output: Path) -> Notes:
        rows = ((pair.source, pair.target) for pair in PhraseTable.load(file))
        return write_corpus(rows, RowCounts.from_dict(table.notes), output, corpus)

    return data.store.step("phrases", [table.digest, table.notes, corpus.languages], build)


def replacement_step(corpus: MadeCorpus, maker: WordReplacement, data: DataSteps) -> Step:
    text, held = data.training_text(maker.corpus), data.recipe.corpora[maker.corpus].languages
    [file] = (it for it in data.lexicon_files(maker.dictionary) if it.stem in held)
    settings = maker.model_dump(include={"probability", "seed"})

    def build(output: Path) -> Notes:
        replace = ReplaceWords(Dictionary.load(file), column=file.stem, **settings)
        rows, counts = rows_of(dataset_of(text), held), RowCounts()
        side = held.index(file.stem)
        kept = replace.in_rows(((*it, it[side]) for it in rows), side, maker.min_share, counts)
        both = write_rows(kept, [*corpus.languages, ORIGINAL], output / ORIGINALS_FILE)
        notes = write_corpus(rows_of(both, corpus.languages), counts, output, corpus)
        return notes | {"read_as": file.stem, "written_as": corpus.languages[side]}

    inputs = [text.digest, data.lexicon(maker.dictionary).digest, corpus.languages, settings]
    return data.store.step("replacement", [*inputs, maker.min_share, ReplaceWords.version], build)


def back_translation_step(
    name: str,
    corpus: MadeCorpus,
    maker: BackTranslation,
    data: DataSteps,
    model_of: Callable[[str], Step],
) -> Step:
    """The translations are stored apart from the corpus, so other filters and ratios reuse them."""
    assert maker.direction
    if maker.system:
        model = model_of(maker.system)
        location, model_id = str(model.output), model.digest
    elif maker.table:
        location, model_id = str(*data.lexicon_files(maker.table)), data.lexicon(maker.table).digest
    else:
        location = str(maker.checkpoint)
        model_id = data.store.once(lambda: data.plan.translator_id(location))
    text = data.training_text(maker.text)
    limit = synthetic_rows_for(data.rows_in(maker.real), maker.ratio) if maker.ratio else None
    translated = {
        "model": model_id,
        "text": text.digest,
        "is_sampled": bool(limit),
        **asdict(maker.search),
        **maker.model_dump(include={"direction", "engine", "quantization", "shard_lines"}),
    }
    folder = data.store.folder_of("shards", translated)
    shards = Shards(
        folder, dataset_of(text), maker.direction, maker.search, maker.shard_lines, limit
    )
    inputs = [translated, shards.rows, maker.min_words, maker.max_ratio]

    def translator() -> Translator | PhraseTable:
        if maker.table:
            return PhraseTable.load(location)
        return Translator(location, engine=maker.engine, quantization=maker.quantization)

    if data.store.is_due("synthesis", inputs):
        with data.store.alone_in(folder):
            missing = data.store.once(shards.missing)
            logger.info("%s: translating %s shards of %s", name, len(missing), maker.text)
            data.store.share_out(missing, lambda own: shards.translate(own, translator, name))

    def build(output: Path) -> Notes:
        assert maker.direction
        counts, rules = RowCounts(), drop_rules(maker.direction, maker.min_words, maker.max_ratio)
        return write_corpus(synthetic_rows(shards, rules, counts), counts, output, corpus)

    return data.store.step("synthesis", inputs, build)
