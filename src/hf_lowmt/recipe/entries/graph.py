"""The entries of a recipe as a graph: a name that one entry uses is an edge to another."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from hf_lowmt.errors import unknown
from hf_lowmt.recipe.entries.document import FaultError, Place
from hf_lowmt.recipe.entries.made_corpora import MadeCorpus
from hf_lowmt.recipe.entries.spec import Spec

if TYPE_CHECKING:
    from hf_lowmt.recipe.entries.schema import Recipe

SECTIONS = ("corpora", "lexicons", "vocabularies", "systems")
REVERSE = ".reverse"
"""Ends the name of the system that an iterated one brings with it."""


class Entry(NamedTuple):
    section: str
    name: str


class Graph:
    def __init__(self, recipe: "Recipe") -> None:
        self._recipe = recipe

    def parts(self, entry: Entry) -> Iterator[tuple[Place, Spec]]:
        """The pieces of an entry that can name others, each with its place in the recipe."""
        spec = getattr(self._recipe, entry.section)[entry.name]
        if entry.section == "systems":
            yield from (((*entry, *place), part) for place, part in spec.parts())
        elif isinstance(spec, MadeCorpus):
            yield (*entry, spec.maker.kind), spec.maker
        else:
            yield (*entry, spec.kind) if entry.section == "lexicons" else entry, spec

    def edges(self, entry: Entry) -> Iterator[tuple[Place, Entry]]:
        if entry.section == "systems" and (forward := self._recipe.reverse_of(entry.name)):
            yield ("systems", forward, "iterate"), Entry("systems", forward)
        for place, part in self.parts(entry):
            for key, section, name in part.references():
                if name not in (entries := getattr(self._recipe, section)):
                    raise FaultError((*place, key), unknown(f"name in {section}", name, entries))
                yield (*place, key), Entry(section, name)

    def in_order(self, entries: Iterable[Entry], *, past_systems: bool = True) -> list[Entry]:
        """These and all that they need, each after what it needs."""
        done: dict[Entry, None] = {}

        def visit(entry: Entry, path: dict[Entry, Place]) -> None:
            if entry in path:
                cycle = [it.name for it in [*path, entry][list(path).index(entry) :]]
                cause = "one must start from a preset or a checkpoint, and from files"
                raise FaultError(path[entry], f"a cycle: {' -> '.join(cycle)}; {cause}")
            if entry not in done:
                for place, needed in self.edges(entry):
                    if past_systems or needed.section != "systems":
                        visit(needed, path | {entry: place})
                done[entry] = None

        for entry in entries:
            visit(entry, {})
        return list(done)

    def all_in_order(self) -> list[Entry]:
        recipe = self._recipe
        return self.in_order(Entry(it, name) for it in SECTIONS for name in getattr(recipe, it))

    def with_needed_systems(self, names: Iterable[str]) -> list[str]:
        needed = self.in_order(Entry("systems", name) for name in names)
        return [name for section, name in needed if section == "systems"]

    def used_by(self, system: str, section: str) -> list[str]:
        """The corpora, lexicons or vocabularies that a system names, itself or through others."""
        needed = self.in_order([Entry("systems", system)], past_systems=False)
        return sorted(it.name for it in needed if it.section == section)

    def waits_for_a_model(self, entry: Entry) -> bool:
        """Whether its text is known only after a model has translated."""
        specs = (getattr(self._recipe, section)[name] for section, name in self.in_order([entry]))
        return any(
            getattr(spec, "iterate", None)
            or (isinstance(spec, MadeCorpus) and spec.maker.needs_a_model)
            for spec in specs
        )
