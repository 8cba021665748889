# The paper's five systems for CPU cores. It runs on Khasi, in place of Mizo. See README.md.
version: 1
extends: paper.yaml
data: ../shared/data

corpora:
  # Three parts of one training set. Two are stripped of a side, to serve as monolingual text.
  pairs:
    {path: &train "${data}/wmt-indic-eng-kha/train", languages: &both [eng_Latn, kha_Latn],
     last_line: 8000, clean: &short {max_characters: 160}}
  target-text: {path: *train, languages: [kha_Latn], first_line: 8001, last_line: 19000, clean: *short}
  english: {path: *train, first_line: 19001, clean: *short}
  valid: {path: "${data}/wmt-indic-eng-kha/valid", languages: *both, last_line: 192}
  synthetic: {back_translate: {engine: ctranslate2}}
  from-english: {back_translate: {engine: ctranslate2}}

lexicons:
  table: {phrase_table: {min_inverse_probability: null}}

systems:
  baseline:
    init: {preset: tiny, vocab_size: 2000, max_length: 128}
    direction: *both
    training: {learning_rate: 1.5e-3, max_steps: 4000, batch_tokens: 800, eval_steps: 1000, save_steps: 1000, patience: 0}
  iterated:
    iterate: {ratios: null, rounds: 2, keep_weights: true, training: {max_steps: 1500}, engine: ctranslate2}
  language-model: {training: {max_steps: 2000, eval_steps: 500}}

tests:
  flores: null
  test: {path: "${data}/wmt-indic-eng-kha/test", direction: *both}
