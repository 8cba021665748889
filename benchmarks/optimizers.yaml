# AdamW beside Muon, on `tiny` at its full length:
#   OMP_NUM_THREADS=1 hf-lowmt run benchmarks/optimizers.yaml --set data=FOLDER
version: 1
data: ../shared/data

corpora:
  khasi: {path: "${data}/wmt-indic-eng-kha/train", languages: &khasi [eng_Latn, kha_Latn]}
  khasi-valid: {path: "${data}/wmt-indic-eng-kha/valid", languages: *khasi, last_line: 500}
  marathi: {path: "${data}/tatoeba-eng-mar/train", languages: &marathi [eng_Latn, mar_Deva]}
  marathi-valid: {path: "${data}/tatoeba-eng-mar/valid", languages: *marathi, last_line: 500}

systems:
  khasi:
    init: {preset: tiny}
    direction: *khasi
    train: [{corpus: khasi}]
    valid: khasi-valid
    training: {muon: {sweep: [false, true]}}
  marathi:
    like: khasi
    direction: *marathi
    train: [{corpus: marathi}]
    valid: marathi-valid

tests:
  khasi: {path: "${data}/wmt-indic-eng-kha/test", direction: *khasi}
  marathi: {path: "${data}/tatoeba-eng-mar/test", direction: *marathi}
