"""Recipes that name a transform by its `kind`."""

import pytest

from hf_lowmt import Dictionary, InputError, Transform, run_recipe
from hf_lowmt.recipe.loading import load_plan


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
    [spec] = plan.config.systems["vanilla"].train[0].augment
    return spec


def test_settings_have_their_declared_types_and_one_cache_key(recipe):
    spec = augmentation(recipe, "{marked: {marks: [d, b, a, c]}}")
    assert spec.settings() == {"marks": ["a", "b", "c", "d"], "around": ["(", ")"]}
    assert Marked(column="text", **spec.options).rewrite(["ab", "x"]) == ["(ab)", "x"]
    with pytest.raises(InputError, match="did you mean 'marks'"):
        augmentation(recipe, "{marked: {marks: [a], mark: [a]}}")


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"kind": "mine"}, "needs a `version`"),
        ({"kind": "word_noise", "version": 1}, "has the `kind` of WordNoise"),
    ],
)
def test_a_faulty_class_is_named(recipe, stated, message):
    faulty = type("Faulty", (Transform,), stated | {"rewrite": Marked.rewrite})
    try:
        with pytest.raises(InputError, match=f"Faulty .*{message}"):
            augmentation(recipe, f"{{{stated['kind']}: {{}}}}")
    finally:
        del faulty.kind  # Later tests would still find it.


class Glossed(Transform):
    kind, version = "glossed", 1

    def __init__(self, words: Dictionary, *, column):
        super().__init__(column=column)
        self.words = words

    def rewrite(self, texts):
        return [
            " ".join(self.words.get(word, [word])[0] for word in text.split()) for text in texts
        ]


def test_a_transform_names_a_lexicon_by_its_type_as_the_built_in_ones_do(recipe, tmp_path):
    Dictionary({"el": "жж"}).save(tmp_path / "words.tsv")
    saved = {"path": tmp_path / "words.tsv", "languages": ["spa_Latn", "glg_Latn"]}
    augment = [{"glossed": {"words": "mine"}}, {"word_noise": {"mask_token": "[?]"}}]
    changes = {
        "lexicons.mine": {"saved_dictionary": saved},
        "systems.vanilla.train": [{"corpus": "pairs", "augment": augment}],
    }
    translator = run_recipe(recipe, tmp_path / "out", changes, "vanilla").translator("vanilla")
    assert {"▁жж", "[?]"} <= translator.processor.vocabularies["source"].ids.keys()
    with pytest.raises(InputError, match="pool is a candidate pool; accepted: a dictionary"):
        augmentation(recipe, "{glossed: {words: pool}}")
