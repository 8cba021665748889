"""Fresh noise in a user's own, stock Trainer."""

import pytest
from datasets import Dataset
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

from hf_lowmt import RandomNoise, use_fresh_noise

from training_support import PAIRS, make_model, make_tokenizer

NOISE = RandomNoise("aeo", column="spa_Latn", rate=0.2)


def tokenize(batch):
    return make_tokenizer()(batch["spa_Latn"], text_target=batch["eng_Latn"])


def sources_seen(folder, resume=None, text=None, **settings):
    """The token ids of each source that the model is given in 3 epochs of 5 steps."""
    seen = []

    class Recording(Seq2SeqTrainer):
        def training_step(self, model, inputs, *arguments):
            rows = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
            seen.extend(ids[mask].tolist() for ids, mask in rows)
            return super().training_step(model, inputs, *arguments)

    trainer = Recording(
        model=make_model(),
        args=Seq2SeqTrainingArguments(
            folder, num_train_epochs=3, save_steps=1, use_cpu=True, disable_tqdm=True, **settings
        ),
        train_dataset=text or Dataset.from_dict(PAIRS),
        data_collator=DataCollatorForSeq2Seq(make_tokenizer()),
    )
    use_fresh_noise(trainer, NOISE, tokenize=tokenize)
    trainer.train(resume_from_checkpoint=resume)
    return seen


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return folder, sources_seen(folder)


def test_each_epoch_gets_its_own_noise(unbroken):
    _, seen = unbroken
    for epoch in range(3):
        expected = tokenize(PAIRS | NOISE.for_epoch(epoch)(PAIRS))["input_ids"]
        assert sorted(seen[40 * epoch : 40 * epoch + 40]) == sorted(expected)
    assert len(set(map(tuple, seen))) == 120


def test_persistent_workers_get_the_epoch_too(unbroken, tmp_path):
    workers = {"dataloader_num_workers": 2, "dataloader_persistent_workers": True}
    assert sources_seen(tmp_path, **workers) == unbroken[1]


@pytest.mark.parametrize("step", [2, 5, 12])
def test_a_resumed_run_gets_the_same_text(unbroken, tmp_path, step):
    folder, seen = unbroken
    assert sources_seen(tmp_path, resume=str(folder / f"checkpoint-{step}")) == seen[8 * step :]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stream_gets_each_epochs_noise_also_after_a_resume(workers, tmp_path):
    """It has one shard, so a second worker gets none."""
    settings = {"max_steps": 15, "dataloader_num_workers": workers}
    stream = Dataset.from_dict(PAIRS).to_iterable_dataset()
    seen = sources_seen(tmp_path / "unbroken", text=stream, **settings)
    epochs = (tokenize(PAIRS | NOISE.for_epoch(epoch)(PAIRS))["input_ids"] for epoch in range(3))
    assert seen == [ids for epoch in epochs for ids in epoch]
    checkpoint = str(tmp_path / "unbroken/checkpoint-7")
    assert sources_seen(tmp_path / "resumed", checkpoint, stream, **settings) == seen[56:]
