# SelectNoise at the paper's scale: millions of pairs and twelve 6+6 models. See README.md.
version: 1
data: ../shared/data

corpora:
  pairs: {hub: Helsinki-NLP/europarl, config: en-es, languages: [spa_Latn, eng_Latn]}
  valid: {hub: Helsinki-NLP/opus-100, config: en-es, split: validation, languages: [spa_Latn, eng_Latn]}
  hindi-pairs: {hub: ai4bharat/samanantar, config: hi, languages: [hin_Deva, eng_Latn], columns: {hin_Deva: tgt, eng_Latn: src}}
  hindi-valid: {hub: Helsinki-NLP/opus-100, config: en-hi, split: validation, languages: [hin_Deva, eng_Latn]}
  # The untranslated text. Only the supervised pools may see its Spanish and Hindi translations.
  # These files are line-aligned; for texts that are not, give each language its own corpus.
  romance: {path: "${data}/flores200/dev", languages: [ast_Latn, cat_Latn, glg_Latn, oci_Latn]}
  indo-aryan: {path: "${data}/flores200/dev", languages: [awa_Deva, bho_Deva, hne_Deva, kas_Deva, mag_Deva, mai_Deva, npi_Deva, san_Deva]}
  romance-parallel: {path: "${data}/flores200/dev", languages: [spa_Latn, ast_Latn, cat_Latn, glg_Latn, oci_Latn]}
  indo-aryan-parallel: {path: "${data}/flores200/dev", languages: [hin_Deva, awa_Deva, bho_Deva, hne_Deva, kas_Deva, mag_Deva, mai_Deva, npi_Deva, san_Deva]}

lexicons:
  pool: {candidate_pool: {high: pairs, low: [romance]}}
  supervised-pool: {supervised_pool: {corpus: romance-parallel}}
  hindi-pool: {candidate_pool: {high: hindi-pairs, low: [indo-aryan]}}
  hindi-supervised-pool: {supervised_pool: {corpus: indo-aryan-parallel}}

systems:
  vanilla:
    init: {preset: base}
    direction: [spa_Latn, eng_Latn]
    train: [{corpus: pairs}]
    valid: valid
    training: {num_train_epochs: 15, learning_rate: 5.0e-4, adam_beta1: 0.9, adam_beta2: 0.98, eval_steps: 2000}
    tests: [spa, ast, cat, glg, oci]
  random: {like: vanilla, train: [{corpus: pairs, augment: [random_noise]}]}
  selectnoise: {like: vanilla, train: [{corpus: pairs, augment: [{select_noise: {pool: pool, weighting: softmax}}]}]}
  top-k: {like: vanilla, train: [{corpus: pairs, augment: [{select_noise: {pool: pool, weighting: softmax, sampling: top-k, k: 50}}]}]}
  top-p: {like: vanilla, train: [{corpus: pairs, augment: [{select_noise: {pool: pool, weighting: softmax, sampling: top-p, p: 0.25}}]}]}
  supervised: {like: vanilla, train: [{corpus: pairs, augment: [{select_noise: {pool: supervised-pool, weighting: softmax}}]}]}

  hindi-vanilla:
    like: vanilla
    direction: [hin_Deva, eng_Latn]
    train: [{corpus: hindi-pairs}]
    valid: hindi-valid
    tests: [hin, awa, bho, hne, kas, mag, mai, npi, san]
  hindi-random: {like: hindi-vanilla, train: [{corpus: hindi-pairs, augment: [random_noise]}]}
  hindi-selectnoise: {like: hindi-vanilla, train: [{corpus: hindi-pairs, augment: [{select_noise: {pool: hindi-pool, weighting: softmax}}]}]}
  hindi-top-k: {like: hindi-vanilla, train: [{corpus: hindi-pairs, augment: [{select_noise: {pool: hindi-pool, weighting: softmax, sampling: top-k, k: 50}}]}]}
  hindi-top-p: {like: hindi-vanilla, train: [{corpus: hindi-pairs, augment: [{select_noise: {pool: hindi-pool, weighting: softmax, sampling: top-p, p: 0.25}}]}]}
  hindi-supervised: {like: hindi-vanilla, train: [{corpus: hindi-pairs, augment: [{select_noise: {pool: hindi-supervised-pool, weighting: softmax}}]}]}

tests:
  spa: {path: "${data}/flores200/devtest", direction: [spa_Latn, eng_Latn]}
  ast: {path: "${data}/flores200/devtest", direction: [ast_Latn, eng_Latn]}
  cat: {path: "${data}/flores200/devtest", direction: [cat_Latn, eng_Latn]}
  glg: {path: "${data}/flores200/devtest", direction: [glg_Latn, eng_Latn]}
  oci: {path: "${data}/flores200/devtest", direction: [oci_Latn, eng_Latn]}
  hin: {path: "${data}/flores200/devtest", direction: [hin_Deva, eng_Latn]}
  awa: {path: "${data}/flores200/devtest", direction: [awa_Deva, eng_Latn]}
  bho: {path: "${data}/flores200/devtest", direction: [bho_Deva, eng_Latn]}
  hne: {path: "${data}/flores200/devtest", direction: [hne_Deva, eng_Latn]}
  kas: {path: "${data}/flores200/devtest", direction: [kas_Deva, eng_Latn]}
  mag: {path: "${data}/flores200/devtest", direction: [mag_Deva, eng_Latn]}
  mai: {path: "${data}/flores200/devtest", direction: [mai_Deva, eng_Latn]}
  npi: {path: "${data}/flores200/devtest", direction: [npi_Deva, eng_Latn]}
  san: {path: "${data}/flores200/devtest", direction: [san_Deva, eng_Latn]}
