"""The package as users install it."""

import os
import re
import shutil
import zipfile

from support import ROOT, python, read_json


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    source, installed, elsewhere = (
        tmp_path / name for name in ("source", "installed", "elsewhere")
    )
    ignored = shutil.ignore_patterns(".*", "runs", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=ignored)
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(installed)
    for checkout, shipped in {
        "src/hf_lowmt": "hf_lowmt",
        "recipes/demo": "hf_lowmt/demo_files",
        "hub_cards": "hf_lowmt/card_templates",
    }.items():
        for file in (source / checkout).rglob("*"):
            assert (installed / shipped / file.relative_to(source / checkout)).exists()

    elsewhere.mkdir()
    environment = os.environ | {"PYTHONPATH": str(installed), "HF_HUB_OFFLINE": "1"}
    script = "import hf_lowmt.cli as cli; print(cli.__file__); cli.main(['demo'])"
    printed = python("-c", script, cwd=elsewhere, env=environment)
    assert printed.startswith(str(installed))
    assert "model-written" in printed
    assert len(re.findall(r"Galician: .+\n +reference: .+\n +vanilla: .+\n", printed)) == 4
    chrf = {
        (row["system"], row["test"]): row["score"]
        for row in read_json(elsewhere / "runs/demo/results.json")
        if row["metric"] == "chrf"
    }
    assert f"{chrf['selectnoise', 'galician']:.1f}" in printed
    assert chrf["vanilla", "spanish"] > 90
    assert chrf["selectnoise", "galician"] > chrf["vanilla", "galician"] + 5
    assert chrf["to-high", "galician"] > chrf["selectnoise", "galician"] + 5


def test_help_loads_no_heavy_library():
    script = (
        "import sys, atexit; from hf_lowmt.cli import main;"
        "atexit.register(lambda: print({'torch', 'datasets'} & set(sys.modules))); main(['--help'])"
    )
    printed = python("-c", script)
    assert "translate" in printed
    assert printed.endswith("set()\n")
