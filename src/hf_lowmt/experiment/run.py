"""`Run`: what a run folder holds, for use in Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_lowmt.errors import InputError, unknown
from hf_lowmt.evaluation.results import Result
from hf_lowmt.files import user_path
from hf_lowmt.finished import FinishedRun
from hf_lowmt.report.page import summary

if TYPE_CHECKING:
    from hf_lowmt.decoding.translator import Translator


class Run(FinishedRun):
    """The systems of a run folder, with their scores. `print` gives the tables and the verdict.

    Args:
        path: The folder that `train` or `run_recipe` has written.
        baseline: The system that the others are compared with, in place of the recipe's.
        published: What the run has just sent to the Hub, in words.
    """

    def __init__(
        self, path: str | PathLike[str], baseline: str | None = None, published: Sequence[str] = ()
    ) -> None:
        super().__init__(user_path(path), baseline)
        self.published = published

    @property
    def scores(self) -> list[Result]:
        """The rows of results.json, each with `system`, `test`, `metric`, `score`, `signature`."""
        return self.results

    def model_folder(self, system: str | None = None) -> Path:
        """That of a system, or else of the one that was best on validation."""
        if system is not None and system not in self.systems:
            raise InputError(unknown("system", system, self.systems))
        return self.path / "systems" / (system or self.recommended_system()) / "model"

    def translator(self, system: str | None = None, **options: Any) -> "Translator":
        """Load a system.

        Args:
            system: By default the one that was best on validation.
            options: Those of `Translator`.
        """
        from hf_lowmt.decoding.translator import Translator  # Reading scores needs no torch.

        return Translator(self.model_folder(system), **options)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        system: str | None = None,
        private: bool = True,
        licence: str | None = None,
        dry_run: bool = False,
    ) -> str:
        """Publish a system, with its scores and sources on its card, and say what went up.

        Args:
            repo_id: As `OWNER/NAME`.
            system: By default the one that was best on validation.
            private: For a new repository.
            licence: The Hub's id for it, such as `cc-by-4.0`.
            dry_run: Only list the files.
        """
        from hf_lowmt.hub.push import push

        folder = self.model_folder(system)
        return push(folder, repo_id, public=not private, licence=licence, dry_run=dry_run)

    def __str__(self) -> str:
        return "\n\n".join([summary(self), *self.published])

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"
