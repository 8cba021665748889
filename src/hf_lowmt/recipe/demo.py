"""The demo: the recipe machinery on a model-written sample that ships with the package."""

from importlib.resources import files
from pathlib import Path

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.recipe.runner import Run

RECIPE = Path(str(files("hf_lowmt.demo_files").joinpath("demo.yaml")))
_SAMPLES = 4


def tour(run: Run) -> str:
    """Sample translations from the unseen language, then the scores."""
    recipe = run.plan.recipe
    sources, references = recipe.tests["galician"].local_files()
    files_by_label = {
        "Galician": sources,
        "reference": references,
        **{name: run.folder.translation(name, "galician") for name in recipe.systems},
    }
    lines = {label: list(file_lines(file)) for label, file in files_by_label.items()}
    samples = [
        "\n".join(f"{label:>12}: {column[row]}" for label, column in lines.items())
        for row in range(_SAMPLES)
    ]
    return "\n\n".join(
        [
            "All systems were trained on Spanish and English alone. They translate Galician so:",
            *samples,
            "The sample is model-written and tiny: these scores are a tour, never evidence.",
            run.summary,
        ]
    )
