# English to Mizo: the paper's corpora and settings. See README.md.
version: 1
data: data

corpora:
  pairs: {path: "${data}/eng-lus/train", languages: [eng_Latn, lus_Latn]}
  valid: {path: "${data}/eng-lus/valid", languages: [eng_Latn, lus_Latn]}
  target-text: {path: "${data}/mono/train", languages: [lus_Latn]}
  english: {path: "${data}/mono/train", languages: [eng_Latn]}
  phrases: {phrase_pairs: {table: table}}
  synthetic: {back_translate: {text: target-text, with: iterated.reverse, ratio: "1:4", real: pairs}}
  from-english: {back_translate: {text: english, with: iterated, ratio: "1:3", real: pairs}}

lexicons:
  table: {phrase_table: {corpus: pairs, min_probability: 0.5, min_inverse_probability: 0}}

vocabularies:
  shared: {corpora: [pairs, target-text, english]}

systems:
  baseline:
    init: {preset: base, vocab_size: 32000, dropout: 0.1}
    vocabulary: shared
    direction: [eng_Latn, lus_Latn]
    train: [{corpus: pairs}]
    valid: valid
    training: {learning_rate: 1e-3, eval_steps: 2500, save_steps: 2500}
  iterated:
    like: baseline
    iterate: {text: [target-text, english], ratios: ["1:1", "1:2", "1:3", "1:4"]}
  spa: {like: baseline, train: [{corpus: pairs}, {corpus: synthetic}, {corpus: from-english}]}
  ppa: {like: baseline, train: [{corpus: pairs}, {corpus: phrases}]}
  language-model: {like: baseline, task: language_model, train: [{corpus: target-text}, {corpus: pairs}]}
  lm: {like: baseline, init: {system: language-model}}
  spa-ppa-lm:
    like: lm
    train: [{corpus: pairs}, {corpus: synthetic}, {corpus: from-english}, {corpus: phrases}]

tests:
  test: {path: "${data}/eng-lus/test", direction: [eng_Latn, lus_Latn]}
  flores: {path: "${data}/flores200/devtest", direction: [eng_Latn, lus_Latn]}
