"""A run from a TSV to its first training step and a saved model, beside `datasets` and `Trainer`.

python benchmarks/setup_scale.py DATA [--pairs N...] [--json]

Both learn a vocabulary of 3,000 tokens and train `tiny` for one step. Only ours cleans the text.
"""

import csv
import tempfile
from pathlib import Path

import yaml

from scale_support import LANGUAGES, measured, options_of, show, write_table


def ours(file):
    from hf_lowmt import run_recipe

    system = {"init": {"preset": "tiny"}, "direction": LANGUAGES, "train": [{"corpus": "pairs"}]}
    recipe = {
        "corpora": {"pairs": {"path": str(file), "languages": LANGUAGES}},
        "systems": {"one": system | {"training": {"max_steps": 1, "disable_tqdm": True}}},
    }
    file.with_name("recipe.yaml").write_text(yaml.safe_dump(recipe))
    run_recipe(file.with_name("recipe.yaml"), file.with_name("run"))
    return {}


def plain(file):
    import datasets
    import transformers

    from hf_lowmt.models.presets import PRESETS
    from hf_lowmt.models.vocabulary import SPECIAL_TOKENS, learn_vocabulary

    from trainers_support import build_model

    datasets.disable_progress_bars()
    folder, (source, target) = str(file.with_name("plain")), LANGUAGES
    pairs = datasets.Dataset.from_csv(
        str(file), cache_dir=folder, sep="\t", quoting=csv.QUOTE_NONE, na_filter=False
    )
    lines = (line for rows in pairs.iter(10_000) for side in rows.values() for line in side)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=learn_vocabulary(lines, PRESETS["tiny"].vocab_size), **SPECIAL_TOKENS
    )
    encoded = pairs.map(
        lambda rows: tokenizer(rows[source], text_target=rows[target], return_token_type_ids=False),
        batched=True,
        remove_columns=LANGUAGES,
    )
    trainer = transformers.Seq2SeqTrainer(
        build_model(PRESETS["tiny"], tokenizer, 0),
        transformers.Seq2SeqTrainingArguments(folder, max_steps=1, disable_tqdm=True),
        transformers.DataCollatorForSeq2Seq(tokenizer),
        encoded,
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return {}


def main():
    options, results = options_of(__doc__, [1_000, 100_000, 1_000_000]), []
    for pairs in options.pairs:
        with tempfile.TemporaryDirectory() as folder:
            file = write_table(options.data, pairs, Path(folder, "pairs.tsv"))
            results += [
                {"name": it.__name__, "pairs": pairs, **measured(it, file)} for it in (ours, plain)
            ]
    show(results, options.json)


if __name__ == "__main__":
    main()
