"""joeynmt's side of training_time_to_chrf.py, which runs this in joeynmt's own environment.

Its argument is a folder with settings.json, and text whose words are token ids. After each step
it prints its training time, and reads whether to translate the validation text or to go on.
"""

import json
import logging
import sys
import time
from pathlib import Path

import torch
from joeynmt.config import parse_global_args, set_validation_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager

NEVER = 10**9


def config_of(folder, preset, training):
    side = {"level": "word", "voc_file": str(folder / "vocabulary")}
    stack = {
        "type": "transformer",
        "layer_norm": "pre",
        "num_heads": preset["heads"],
        "hidden_size": preset["width"],
        "ff_size": preset["feed_forward"],
        "dropout": preset["dropout"],
        "embeddings": {"embedding_dim": preset["width"], "scale": True},
    }
    return {
        "name": "peer",
        "model_dir": str(folder),
        "random_seed": training["seed"],
        "data": {
            "train": str(folder / "train"),
            "dev": str(folder / "valid"),
            "src": side | {"lang": "source"},
            "trg": side | {"lang": "target"},
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "initializer": "normal",
            "embed_initializer": "normal",
            "init_weight": training["init_std"],
            "embed_init_weight": training["init_std"],
            "encoder": stack | {"num_layers": preset["encoder_layers"]},
            "decoder": stack | {"num_layers": preset["decoder_layers"]},
        },
        "training": {
            "adam_betas": training["adam_betas"],
            "learning_rate": training["learning_rate"],
            "scheduling": "warmupinversesquareroot",  # Replaced below.
            "label_smoothing": training["label_smoothing"],
            "normalization": "tokens",
            "clip_grad_norm": 1.0,
            "batch_size": training["batch_size"] // training["parts"],
            "batch_multiplier": training["parts"],
            "epochs": NEVER,
            "updates": len(training["rates"]) - 1,
            "validation_freq": NEVER,
        },
        "testing": {"batch_size": 64},
    }


class Schedule:
    """The learning rates of the other trainers. joeynmt has no linear decay of its own."""

    def __init__(self, optimizer, rates, after_step):
        self.optimizer, self.rates, self.after_step = optimizer, rates, after_step
        optimizer.param_groups[0]["lr"] = rates[0]

    def step(self, done):
        self.optimizer.param_groups[0]["lr"] = self.rates[done + 1]
        self.after_step()

    def state_dict(self):
        return {}


def main(folder):
    logging.disable(logging.WARNING)
    settings = json.loads((folder / "settings.json").read_text())
    args = parse_global_args(config_of(folder, **settings))
    # Its config allows only fp32 on a CPU, but its trainer takes any autocast.
    autocast = args.autocast | {"enabled": settings["training"]["bf16"], "dtype": torch.bfloat16}
    model, train, valid, _ = prepare(args, rank=0, mode="train")
    decoding = set_validation_args(args.test)
    on_device = {"device": args.device, "n_gpu": args.n_gpu, "autocast": autocast}
    trainer = TrainManager(
        0, model, folder, seed=args.seed, train_args=args.train, dev_args=decoding, **on_device
    )
    now = time.process_time if args.device.type == "cpu" else time.perf_counter
    start = now()

    def after_step():
        nonlocal start
        paused = now()
        print(paused - start, flush=True)
        while input() == "translate":
            words = predict(model, valid, args=decoding, **on_device)[3]
            print(
                json.dumps([[int(it) for it in row if it.isdigit()] for row in words]), flush=True
            )
        start += now() - paused

    trainer.scheduler = Schedule(trainer.optimizer, settings["training"]["rates"], after_step)
    trainer.train_and_validate(train, valid)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
