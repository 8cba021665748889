"""An experiment that is ready to run, and where each of its values was written."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hf_lowmt.errors import InputError
from hf_lowmt.experiment.config.entries import Entry
from hf_lowmt.experiment.config.experiment import REVERSE, Experiment
from hf_lowmt.experiment.config.sources import Source
from hf_lowmt.files import Notes
from hf_lowmt.settings import Place, SettingError


class _ExplainedError(InputError):
    pass


@dataclass(frozen=True)
class Origins:
    """All of it is optional, so that an experiment can be made in code."""

    of_values: Mapping[Place, str] = field(default_factory=dict)
    """Such as a file and a line. An empty one is for values that the user has never seen."""
    of_names: Mapping[Entry, str] = field(default_factory=dict)
    """For an entry that is one of a sweep, of groups or of seeds, the name that stood for all."""

    def name_of(self, section: str, name: str) -> str:
        return self.of_names.get(Entry(section, name), name)

    def as_written(self, place: Place) -> Place:
        if len(place) < 2 or not isinstance(place[1], str):
            return place
        return place[0], self.name_of(str(place[0]), place[1]), *place[2:]

    def explain(self, fault: SettingError) -> InputError:
        fault = SettingError(self.as_written(fault.place), fault.cause)
        outer = (fault.place[:size] for size in range(len(fault.place), -1, -1))
        origin = next((self.of_values[place] for place in outer if place in self.of_values), None)
        return _ExplainedError(
            fault if origin is None else f"{origin}: {fault}" if origin else fault.cause
        )

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame bad input on this place, unless an inner one has been named."""
        try:
            yield
        except _ExplainedError:
            raise
        except InputError as error:
            raise self.explain(SettingError(place, str(error))) from None


@dataclass(frozen=True)
class Plan:
    """What to run.

    Args:
        config: As `checks.completed` gives it.
        systems: Those to finish, each after those that it needs.
        name: For the report.
        origins: For messages, and to tell which systems share a row of the tables.
        written: The entries as plain data, for cards.
    """

    config: Experiment
    systems: Sequence[str]
    name: str = "experiment"
    origins: Origins = field(default_factory=Origins)
    written: Notes = field(default_factory=dict)

    def row_of(self, name: str) -> str:
        """The seeds of a system share a row of the tables, and so do the models of its groups."""
        if forward := self.config.reverse_of(name):
            return self.row_of(forward) + REVERSE
        system, written = self.config.systems[name], self.origins.name_of("systems", name)
        ending = name.removeprefix(written).removesuffix(f".seed{system.seed}")
        return written + ending.removesuffix(f".{system.group}")

    def sources_needed(self) -> dict[Entry, Source]:
        """Every held-out set counts, so that `--only` does not change what a system trains on."""
        config = self.config
        used = [name for system in self.systems for name in config.used_by(system, "corpora")]
        return {
            **{
                Entry("corpora", name): source
                for name in used + config.validation_corpora()
                if isinstance(source := config.corpora[name], Source)
            },
            **{Entry("tests", name): test for name, test in config.tests.items()},
        }
