"""The checks of a recipe that need more than one entry."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hf_lowmt.errors import InputError
from hf_lowmt.recipe.entries.augmentations import TokenNoiseSpec
from hf_lowmt.recipe.entries.document import FaultError, Place
from hf_lowmt.recipe.entries.groups import group_of, groups_of
from hf_lowmt.recipe.entries.iteration import Iteration
from hf_lowmt.recipe.entries.lexicon_spec import WANTED_BY_KEY
from hf_lowmt.recipe.entries.made_corpora import BackTranslation, MadeCorpus, WordReplacement
from hf_lowmt.recipe.entries.methods import Method
from hf_lowmt.recipe.entries.spec import Reference
from hf_lowmt.recipe.entries.systems import System
from hf_lowmt.recipe.entries.training_settings import check_together
from hf_lowmt.synthesis.back_translation import languages_after
from hf_lowmt.text.languages import Direction

if TYPE_CHECKING:
    from hf_lowmt.recipe.entries.schema import Recipe


def check_and_complete(recipe: "Recipe") -> None:
    """Made corpora get their languages here, each before the entries that use it."""
    for entry in recipe.graph.all_in_order():
        spec = getattr(recipe, entry.section)[entry.name]
        for place, part in recipe.graph.parts(entry):
            for reference in part.references():
                if mismatch := _wrong_kind(recipe, reference):
                    raise FaultError((*place, reference.key), mismatch)
            with _within(place):
                if isinstance(spec, MadeCorpus):
                    recipe.corpora[entry.name] = _completed(recipe, spec)
                elif isinstance(spec, Method):
                    spec.check(recipe.corpora)
        if entry.section == "systems":
            _check_system(recipe, entry.name)
    targets = sorted({it for system in recipe.systems.values() for _, it in system.direction})
    for name, test in recipe.tests.items():
        if test.direction[1] not in targets:
            cause = f"no system writes {test.direction[1]}; accepted: {', '.join(targets)}"
            raise FaultError(("tests", name, "direction"), cause)
    for number, publication in enumerate(recipe.publish):
        with _within(("publish", number)):
            publication.check(recipe, recipe.publish[:number])


@contextmanager
def _within(place: Place) -> Iterator[None]:
    try:
        yield
    except FaultError as fault:
        raise FaultError((*place, *fault.place), fault.cause) from None
    except InputError as error:
        raise FaultError(place, str(error)) from None


def _wrong_kind(recipe: "Recipe", reference: Reference) -> str | None:
    key, section, name = reference
    if section == "lexicons" and (made := recipe.lexicons[name].makes) != WANTED_BY_KEY[key]:
        return f"{name} is a {made}; accepted: a {WANTED_BY_KEY[key]}"
    if key == "valid" and isinstance(recipe.corpora[name], MadeCorpus):
        return f"{name} is made in the run; validation needs real translations"
    if key in ("with", "encoder") and recipe.systems[name].is_language_model:
        return f"{name} is a language model, which reads no source; accepted: a translation system"
    return None


def _completed(recipe: "Recipe", corpus: MadeCorpus) -> MadeCorpus:
    maker = corpus.maker
    if isinstance(maker, BackTranslation):
        maker = maker.model_copy(update={"direction": (way := _translated_way(recipe, maker))})
        languages = languages_after(recipe.corpora[maker.text].languages, way)
    elif isinstance(maker, WordReplacement):
        languages = _languages_replaced(recipe, maker)
    else:
        languages = recipe.lexicons[maker.table].rewrites(recipe.corpora)
    if corpus.languages and set(corpus.languages) != set(languages):
        raise InputError(f"this makes a corpus of {', '.join(languages)}; leave out `languages`")
    return corpus.model_copy(update={maker.kind: maker, "languages": languages})


def _languages_replaced(recipe: "Recipe", maker: WordReplacement) -> list[str]:
    held = recipe.corpora[maker.corpus].languages
    one, other = recipe.lexicons[maker.dictionary].rewrites(recipe.corpora)
    if (one in held) == (other in held):
        cause = f"{maker.corpus} holds {', '.join(held)}, and {maker.dictionary} is of {one} and"
        raise FaultError(("dictionary",), f"{cause} {other}; it must read one, and write another")
    return [{one: other, other: one}.get(code, code) for code in held]


def _translated_way(recipe: "Recipe", maker: BackTranslation) -> Direction:
    held = recipe.corpora[maker.text].languages
    known = recipe.systems[maker.system].directions if maker.system else []
    if maker.table:
        source, target = recipe.lexicons[maker.table].rewrites(recipe.corpora)
        known = [(source, target)]
    accepted = ", ".join(map(" to ".join, known))
    if maker.direction:
        if known and maker.direction[1] not in {target for _, target in known}:
            raise FaultError(("direction",), f"{maker.system} translates {accepted}")
        return maker.direction
    fitting = [it for it in known if it[0] in held and it[1] not in held]
    if len(fitting) != 1:
        advice = "choose a `direction`" if fitting else "it must read one, and write another"
        translator = maker.system or maker.table
        cause = f"{maker.text} holds {', '.join(held)}, and {translator} translates {accepted}"
        raise FaultError(("table" if maker.table else "with",), f"{cause}; {advice}")
    return fitting[0]


def _check_system(recipe: "Recipe", name: str) -> None:
    system, forward = recipe.systems[name], recipe.reverse_of(name)
    # A reverse system is written nowhere, so its faults are those of the entry that implies it.
    with _within(("systems", forward, "iterate") if forward else ("systems", name)):
        for place, part in system.parts():
            for reference in () if isinstance(part, Iteration) else part.references():
                # An iterated pair shares one list of tests.
                is_shared = reference.section == "tests" and (forward or system.iterate)
                both = {"direction": [*system.direction, system.direction[0][::-1]]}
                judged = system.model_copy(update=both) if is_shared else system
                if mismatch := _mismatch(recipe, judged, reference):
                    raise FaultError((*place, reference.key), mismatch)
        _check_training(recipe, name)
        if system.init.is_graft:
            _check_graft(recipe, system)
        if system.iterate:
            with _within(("iterate",)):
                _check_iteration(recipe, name, system.iterate)


def _check_training(recipe: "Recipe", name: str) -> None:
    system = recipe.systems[name]
    check_together(recipe.training_settings(name), is_pretrained=not system.init.preset)
    small = Counter(
        code
        for it in system.to_high
        for code in recipe.lexicons[it].small_languages(recipe.corpora)
    )
    if twice := [code for code in small if small[code] > 1]:
        raise FaultError(("to_high",), f"has two models of {twice[0]}")
    trained = {direction for _, direction in recipe.training_parts(name)}
    for source, target in (it for it in system.directions if it not in trained):
        raise FaultError(("train",), f"no corpus here holds both {source} and {target}")
    if system.valid and not recipe.validation_parts(name):
        raise FaultError(("valid",), f"no corpus here is for the group {system.group}")
    if system.group_by:
        groups = dict.fromkeys(groups_of(system.direction, system.group_by))
        for test in system.tests or ():
            direction = recipe.tests[test].direction
            if group_of(direction, system.direction, system.group_by) not in groups:
                cause = f"{test} belongs to no group; accepted: tests of {', '.join(groups)}"
                raise FaultError(("tests",), cause)
    if system.token_noise != TokenNoiseSpec() and not recipe.origin(name).preset:
        raise FaultError(("token_noise",), "needs the vocabulary of a preset, not a checkpoint's")


def _check_graft(recipe: "Recipe", system: System) -> None:
    first = {it.key: recipe.systems[recipe.lineage(it.name)[0]] for it in system.init.references()}
    for key, ancestor in first.items():
        if not ancestor.init.preset:
            raise FaultError(("init", key), "only models that come from a preset can be grafted")
    if len(first) < 2:
        return
    encoder, decoder = first["encoder"], first["decoder"]
    if encoder.init.preset != decoder.init.preset:
        presets = f"{encoder.init.preset} and {decoder.init.preset}"
        raise FaultError(("init",), f"the two parents need one preset, not {presets}")
    vocabularies = {(it.vocabulary, it.init.resolved().vocab_size) for it in (encoder, decoder)}
    if encoder is not decoder and (len(vocabularies) > 1 or not encoder.vocabulary):
        raise FaultError(
            ("init",),
            "grafting needs one shared vocabulary; give both parents the same `vocabulary`, an "
            "entry of `vocabularies`, and the same init.vocab_size",
        )


def _check_iteration(recipe: "Recipe", name: str, iteration: Iteration) -> None:
    system = recipe.systems[name]
    held = sorted(recipe.corpora[text].languages for text in iteration.text)
    if held != sorted([code] for code in system.direction[0]):
        needed = " and one of ".join(system.direction[0])
        raise FaultError(("text",), f"accepted: two corpora of one language each, one of {needed}")
    starts_one_sided = any(
        it.init.is_graft or it.is_language_model
        for it in map(recipe.systems.__getitem__, recipe.lineage(name))
    )
    if starts_one_sided and not iteration.reverse_init:
        raise InputError("this system's `init` is for one direction; give `reverse_init` too")
    if recipe.training_settings(name).get("max_steps") == 0:
        raise InputError("rounds are compared with the first model, which max_steps 0 never scores")
    settings = recipe.training_settings(name, iteration.training)
    check_together(settings, is_pretrained=False)


def _mismatch(recipe: "Recipe", system: System, reference: Reference) -> str | None:
    _, section, name = reference
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*system.direction, strict=True))
    if section == "corpora" and not recipe.held_by(name, system, system.direction):
        held = ", ".join(recipe.corpora[name].languages)
        needed = ", or ".join(" and ".join(system.reads(it)) for it in system.direction)
        return f"{name} holds {held}, but the system's direction needs {needed}"
    if section == "tests" and (written := recipe.tests[name].direction[1]) not in targets:
        return f"{name} is into {written}, but the system writes {', '.join(targets)}"
    if section == "vocabularies":
        learned = recipe.vocabularies[name].languages(recipe.corpora)
        if not set(codes := dict.fromkeys([*sources, *targets])) <= set(learned):
            return f"{name} is learned on {', '.join(learned)}; it needs {' and '.join(codes)}"
    if section == "lexicons":
        rewritten = recipe.lexicons[name].rewrites(recipe.corpora)
        if set(rewritten).isdisjoint(sources):
            advice = "; set its `language`" if len(rewritten) == 1 else ""
            return f"{name} is learned for {', '.join(rewritten)}, not {', '.join(sources)}{advice}"
    return None
