# English to Marathi with Hindi's help: the paper's corpora and settings. See README.md.
version: 1
data: data

corpora:
  pairs: {path: "${data}/eng-mar/train", languages: [eng_Latn, mar_Deva]}
  valid: {path: "${data}/eng-mar/valid", languages: [eng_Latn, mar_Deva]}
  hindi: {path: "${data}/eng-hin/train", languages: [eng_Latn, hin_Deva]}
  marathi: {path: "${data}/mono/train", languages: [mar_Deva]}
  # The combined corpus has no tag: Hindi is filed as if it were Marathi.
  hindi-as-marathi:
    files: ["${data}/eng-hin/train.eng_Latn", "${data}/eng-hin/train.hin_Deva"]
    languages: [eng_Latn, mar_Deva]
  phrases: {phrase_pairs: {table: table}}
  synthetic: {back_translate: {text: marathi, with: reverse, ratio: "1:1", real: pairs}}
  hindi-marathi: {back_translate: {text: pairs, with: eng-hin}}

lexicons:
  table: {phrase_table: {corpus: pairs, min_probability: 0, min_inverse_probability: 0}}

vocabularies:
  shared: {corpora: [pairs, hindi]}

systems:
  baseline:
    init: {preset: base, dropout: 0.1}
    vocabulary: shared
    direction: [eng_Latn, mar_Deva]
    train: [{corpus: pairs}]
    valid: valid
    training: {max_steps: 200000, eval_steps: 5000, save_steps: 5000}
  reverse: {like: baseline, direction: [mar_Deva, eng_Latn]}
  pti: {like: baseline, train: &pti [{corpus: pairs, weight: 4}, {corpus: phrases, weight: 1}]}
  bt: {like: baseline, train: &bt [{corpus: pairs, weight: 1}, {corpus: synthetic, weight: 1}]}
  bt-pti:
    like: baseline
    train: &both [{corpus: pairs, weight: 2}, {corpus: synthetic, weight: 2}, {corpus: phrases, weight: 1}]

  combined: {like: baseline, train: [{corpus: pairs}, {corpus: hindi-as-marathi}], tests: []}
  cc: {like: baseline, init: {system: combined}, training: {max_steps: 100000}}
  cc-bt: {like: cc, train: *bt}
  cc-pti: {like: cc, train: *pti}
  cc-pti-bt: {like: cc, train: *both}

  eng-hin:
    like: baseline
    init: {dropout: 0.3}
    direction: [eng_Latn, hin_Deva]
    train: [{corpus: hindi}]
    valid: null
    training: &epochs {max_steps: null, num_train_epochs: 400}
  hin-mar: {like: eng-hin, direction: [hin_Deva, mar_Deva], train: [{corpus: hindi-marathi}], tests: []}
  direct-pivot: {like: baseline, init: {encoder: eng-hin, decoder: hin-mar}, training: *epochs}
  hin-mar-frozen: {like: hin-mar, init: {encoder: eng-hin}, freeze: [encoder, source_embeddings]}
  stepwise-pivot: {like: baseline, init: {system: hin-mar-frozen}, training: *epochs}
  multilingual:
    like: baseline
    init: {dropout: 0.3}
    direction: [[eng_Latn, mar_Deva], [eng_Latn, hin_Deva]]
    train: [{corpus: pairs}, {corpus: hindi}]
    training: *epochs

tests:
  ilci: {path: "${data}/ilci/test", direction: [eng_Latn, mar_Deva]}
  wat21: {path: "${data}/wat21/test", direction: [eng_Latn, mar_Deva]}
