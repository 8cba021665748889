"""The demo: the recipe machinery on a model-written sample that ships with the package."""

from importlib.resources import files
from pathlib import Path

from hf_lowmt.experiment.run import Run

RECIPE = Path(str(files("hf_lowmt.demo_files").joinpath("demo.yaml")))
_SAMPLES = 4


def tour(run: Run) -> str:
    """Sample translations from the unseen language, then the scores."""
    sources, references = zip(*run.test_rows("galician"), strict=True)
    translations = {name: run.translations(name, "galician") for name in run.systems}
    lines = {"Galician": sources, "reference": references, **translations}
    samples = [
        "\n".join(f"{label:>12}: {column[row]}" for label, column in lines.items())
        for row in range(_SAMPLES)
    ]
    return "\n\n".join(
        [
            "All systems were trained on Spanish and English alone. They translate Galician so:",
            *samples,
            "The sample is model-written and tiny: these scores are a tour, never evidence.",
            str(run),
        ]
    )
