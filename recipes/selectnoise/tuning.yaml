# How the settings of `imitate` were chosen: on FLORES devtest lines 1-500. See README.md.
version: 1
extends:
  recipe: small.yaml
  only: [corpora.pairs, corpora.valid, corpora.romance, lexicons.spelling, systems.vanilla]

vocabularies:
  clean: {corpora: pairs}

systems:
  vanilla:
    # FLORES sentences are three times as long as Tatoeba's. At this limit they go in clauses.
    init: {max_length: 32}
    training: {max_steps: 2000, eval_steps: 2000, save_steps: 2000}
    decoding: {num_beams: 1}
    to_high: spelling
    tests: null
  light: {like: vanilla, train: [{corpus: pairs, augment: [{imitate: {spelling: spelling, untouched: 0.8}}]}]}
  light-clean-vocabulary: {like: light, vocabulary: clean}
  heavy: {like: vanilla, train: [{corpus: pairs, augment: [{imitate: {spelling: spelling, untouched: 0.5}}, {random_noise: {rate: 0.02}}]}]}
  vanilla-without-to-high: {like: vanilla, to_high: null}
  light-without-to-high: {like: light, to_high: null}
  light-clean-vocabulary-without-to-high: {like: light-clean-vocabulary, to_high: null}
  heavy-without-to-high: {like: heavy, to_high: null}

tests:
  ast: {path: "${data}/flores200/devtest", last_line: 500, direction: [ast_Latn, eng_Latn]}
  cat: {path: "${data}/flores200/devtest", last_line: 500, direction: [cat_Latn, eng_Latn]}
  glg: {path: "${data}/flores200/devtest", last_line: 500, direction: [glg_Latn, eng_Latn]}
  oci: {path: "${data}/flores200/devtest", last_line: 500, direction: [oci_Latn, eng_Latn]}
