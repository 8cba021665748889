"""Recipes that name a transform by its `kind`."""

import pytest

from hf_lowmt import InputError, Transform
from hf_lowmt.recipe.entries.loading import load_plan


class Marked(Transform):
    """It takes no seed."""

    kind, version = "marked", 1

    def __init__(self, *, column, marks: frozenset[str], around: tuple[str, str] = ("(", ")")):
        super().__init__(column=column)
        self.marks, self.around = marks, around

    def rewrite(self, texts):
        return [it.join(self.around) if self.marks & set(it) else it for it in texts]


def augmentation(recipe, text):
    plan = load_plan(recipe, [f"systems.vanilla.train=[{{corpus: pairs, augment: [{text}]}}]"])
    [spec] = plan.recipe.systems["vanilla"].train[0].augment
    return spec


def test_settings_have_their_declared_types_and_one_cache_key(recipe):
    spec = augmentation(recipe, "{marked: {marks: [d, b, a, c]}}")
    assert spec.settings() == {"marks": ["a", "b", "c", "d"], "around": ["(", ")"]}
    assert spec.build(None, None, "text", seed=3).rewrite(["ab", "x"]) == ["(ab)", "x"]
    with pytest.raises(InputError, match="did you mean 'marks'"):
        augmentation(recipe, "{marked: {marks: [a], mark: [a]}}")


@pytest.mark.parametrize(
    ("stated", "message"),
    [({"kind": "mine"}, "needs a `version`"), ({"kind": "word_noise", "version": 1}, "built-in")],
)
def test_a_faulty_class_is_named(recipe, stated, message):
    faulty = type("Faulty", (Transform,), stated | {"rewrite": Marked.rewrite})
    try:
        with pytest.raises(InputError, match=f"Faulty .*{message}"):
            augmentation(recipe, f"{{{stated['kind']}: {{}}}}")
    finally:
        del faulty.kind  # Later tests would still find it.
