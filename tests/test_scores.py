import json

import pytest

from hf_lowmt import InputError
from hf_lowmt.evaluation.metrics import score
from hf_lowmt.report.table import score_tables

from support import python, sample, write_lines


def test_scores_and_signatures_are_those_of_sacrebleus_command(tmp_path):
    references = sample("test.eng_Latn")
    hypotheses = [line.replace("the", "a").lower() for line in references[:30]] + references[:30]
    output = python(
        *["-m", "sacrebleu", write_lines(tmp_path / "references", references)],
        *["-i", write_lines(tmp_path / "hypotheses", hypotheses), "-m", "bleu", "chrf", "-w", "6"],
    )
    for metric, expected in zip(["bleu", "chrf"], json.loads(output), strict=True):
        value, signature = score(metric, hypotheses, references, "eng_Latn")
        assert 10 < value < 90
        assert (round(value, 6), signature) == (expected["score"], expected["signature"])


def test_bleu_splits_text_without_spaces_into_words():
    value, signature = score("bleu", ["我们明天回家吧"], ["我们明天回家"], "zho_Hans")
    assert value > 50
    assert "tok:zh" in signature


def test_unequal_numbers_of_lines_are_refused():
    with pytest.raises(InputError, match="3 translations for 1 references"):
        score("bleu", ["a", "b", "c"], ["a"], "eng_Latn")


def test_the_zero_shot_mean_leaves_out_the_trained_language():
    results = [
        {"system": "1e3", "test": test, "metric": "chrf", "score": value, "signature": "v:1"}
        for test, value in {"spa": 60.0, "cat": 10.0, "glg": 21.0}.items()
    ]
    header, _, row, _, signature = score_tables(results, {"1e3": ["cat", "glg"]}).splitlines()
    assert header.replace(" ", "") == "|chrf|spa|cat|glg|zero-shotmean|"
    assert row.replace(" ", "") == "|1e3|60.0|10.0|21.0|15.5|"
    assert signature == "chrf: v:1"
