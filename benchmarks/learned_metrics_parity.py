"""Our COMET and BLEURT against unbabel-comet and bleurt-pytorch.

    python benchmarks/learned_metrics_parity.py ORIGINALS/bin/python [--record] [--pretrained]

ORIGINALS is an environment with those packages and transformers 4. `--record` rewrites the scores
that the tests expect. `--pretrained` adds full-size models that the originals build and save
themselves, from downloaded XLM-R base and BERT base with random heads (2 GB of memory).
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from learned_support import HYPOTHESES, MAKERS, RECORDED, REFERENCES, SOURCES, TRIPLES, WMT22


def original_comet(folder):
    from comet import load_from_checkpoint

    model = load_from_checkpoint(folder / "checkpoints/model.ckpt")
    samples = [dict(zip(("src", "mt", "ref"), triple, strict=True)) for triple in TRIPLES]
    return model.predict(samples, batch_size=3, gpus=0, progress_bar=False).scores


def original_bleurt(folder):
    from bleurt_pytorch import BleurtForSequenceClassification, BleurtTokenizer
    from bleurt_pytorch.bleurt.tokenization_bleurt_sp import BleurtSPTokenizer
    from transformers import BertForSequenceClassification

    is_plain = json.loads((folder / "config.json").read_text())["model_type"] == "bert"
    kind = BertForSequenceClassification if is_plain else BleurtForSequenceClassification
    model = kind.from_pretrained(folder).eval()
    pieces = BleurtSPTokenizer if (folder / "spm.model").exists() else BleurtTokenizer
    most = model.config.max_position_embeddings
    inputs = pieces.from_pretrained(folder)(
        REFERENCES, HYPOTHESES, padding=True, truncation=True, max_length=most, return_tensors="pt"
    )
    with torch.no_grad():
        return model(**inputs).logits.flatten().tolist()


def save_pretrained_comet(folder):
    from comet.models import RegressionMetric
    from pytorch_lightning import Trainer

    model = RegressionMetric(pretrained_model="FacebookAI/xlm-roberta-base", **WMT22)
    for logit in model.layerwise_attention.scalar_parameters:
        logit.data.normal_(std=0.2)
    for weight in model.estimator.parameters():
        weight.data *= 5  # Spreads the scores.
    trainer = Trainer(accelerator="cpu", logger=False)
    trainer.strategy.connect(model)
    trainer.save_checkpoint(folder / "checkpoints/model.ckpt")
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def save_pretrained_bleurt(folder):
    from bleurt_pytorch import BleurtConfig, BleurtForSequenceClassification, BleurtTokenizer
    from transformers import BertModel

    name = "google-bert/bert-base-uncased"
    model = BleurtForSequenceClassification(BleurtConfig())
    model.bleurt.load_state_dict(BertModel.from_pretrained(name).state_dict(), strict=False)
    model.save_pretrained(folder, safe_serialization=False)
    BleurtTokenizer.from_pretrained(name).save_pretrained(folder)


def run_originals(root, pretrained):
    if pretrained:
        torch.manual_seed(0)
        save_pretrained_comet(root / "comet-pretrained")
        save_pretrained_bleurt(root / "bleurt-pretrained")
    scores = {
        folder.name: (original_comet if "comet" in folder.name else original_bleurt)(folder)
        for folder in sorted(root.iterdir())
    }
    (root / "scores.json").write_text(json.dumps(scores))


def compare(root, python, record, pretrained):
    from hf_lowmt.evaluation.learned.bleurt import Bleurt
    from hf_lowmt.evaluation.learned.comet import Comet

    for name, make in MAKERS.items():
        make(root / name)
    command = [python, __file__, python, "--originals", root, *["--pretrained"] * pretrained]
    subprocess.run(command, check=True)
    originals = json.loads((root / "scores.json").read_text())
    worst = 0
    for name, theirs in originals.items():
        metric = (Comet if "comet" in name else Bleurt)(str(root / name))
        ours = metric.sentence_scores(SOURCES, HYPOTHESES, REFERENCES)
        gap = max(abs(one - other) for one, other in zip(ours, theirs, strict=True))
        print(f"{name:22} scores {min(theirs):6.3f} to {max(theirs):6.3f}, differ by {gap:.1e}")
        worst = max(worst, gap)
    if record:
        rows = (f'  "{name}": {[round(it, 7) for it in originals[name]]}' for name in MAKERS)
        RECORDED.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    return worst


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--pretrained", action="store_true")
    parser.add_argument("--originals", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.originals:
        run_originals(options.originals, options.pretrained)
    else:
        with tempfile.TemporaryDirectory() as root:
            sys.exit(compare(Path(root), options.python, options.record, options.pretrained) > 1e-4)
