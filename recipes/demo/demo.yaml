# The sample is model-written (see README.md). Its scores are a tour, never evidence.
version: 1
data: ${recipe_dir}

corpora:
  pairs: {path: "${data}/train", languages: [spa_Latn, eng_Latn]}
  valid: {path: "${data}/valid", languages: [spa_Latn, eng_Latn]}
  untranslated: {path: "${data}/untranslated", languages: [glg_Latn]}

lexicons:
  pool: {candidate_pool: {high: pairs, low: [untranslated]}}
  spelling: {spelling_model: {high: pairs, low: [untranslated]}}

systems:
  vanilla:
    init: {preset: tiny, vocab_size: 400, max_length: 48}
    direction: [spa_Latn, eng_Latn]
    train: [{corpus: pairs}]
    valid: valid
    training: {max_steps: 300, batch_tokens: 300, warmup_steps: 40, eval_steps: 100}
  selectnoise:
    like: vanilla
    train: [{corpus: pairs, augment: [{select_noise: {pool: pool}}]}]
  # The model of vanilla, with its input first rewritten as Spanish.
  to-high: {like: vanilla, to_high: spelling}

tests:
  spanish: {path: "${data}/test", direction: [spa_Latn, eng_Latn]}
  galician: {path: "${data}/test", direction: [glg_Latn, eng_Latn]}
