# How the settings of `imitate` were chosen: on FLORES devtest lines 1-500. See README.md.
version: 1
extends:
  recipe: small.yaml
  only: [corpora.pairs, corpora.valid, corpora.romance, lexicons.spelling, systems.vanilla]

systems:
  vanilla:
    # FLORES sentences are three times as long as Tatoeba's. At this limit they go in clauses.
    init: {max_length: 32}
    training: {eval_steps: 5000, save_steps: 5000}
    decoding: {num_beams: 1}
    to_high: spelling
    tests: null
  mixed:
    like: vanilla
    train:
      - corpus: pairs
        augment:
          - imitate: {spelling: spelling, untouched: {sweep: [0.15, 0.5, 0.8]}}
          - random_noise: {rate: {sweep: [0, 0.02, 0.05]}}
  vanilla-without-to-high: {like: vanilla, to_high: null}
  mixed-without-to-high: {like: mixed, to_high: null}

tests:
  ast: {path: "${data}/flores200/devtest", last_line: 500, direction: [ast_Latn, eng_Latn]}
  cat: {path: "${data}/flores200/devtest", last_line: 500, direction: [cat_Latn, eng_Latn]}
  glg: {path: "${data}/flores200/devtest", last_line: 500, direction: [glg_Latn, eng_Latn]}
  oci: {path: "${data}/flores200/devtest", last_line: 500, direction: [oci_Latn, eng_Latn]}
