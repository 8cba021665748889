"""Saves a model with random weights in the shape of a released checkpoint, to time translation.

python benchmarks/random_checkpoint.py SHAPE TEXT_FILE DIR [--output-tokens 16]

Its vocabulary is learned from the text, and filled up to the checkpoint's size. It never ends a
sentence, so all outputs have one length. That is the best case for `generate`, which otherwise goes
on computing for the sentences that have ended.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, M2M100Config, MarianConfig

from hf_lowmt.corpus.lines import file_lines
from hf_lowmt.models.vocabulary import learn_vocabulary, save_vocabulary

# Of each: its config, its vocabulary, the layers of a side, and its width.
SHAPES = {
    "opus-mt": (MarianConfig, 58_101, 6, 512),
    "m2m100-418m": (M2M100Config, 128_112, 12, 1_024),
    "nllb-600m": (M2M100Config, 256_206, 12, 1_024),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output-tokens", type=int, default=16)
    options = parser.parse_args()
    config_class, size, layers, width = SHAPES[options.shape]
    vocabulary = learn_vocabulary(file_lines(options.text), 16_000)
    vocabulary.add_tokens([f"[{number}]" for number in range(vocabulary.get_vocab_size(), size)])
    options.folder.mkdir(parents=True)
    save_vocabulary(vocabulary, 256, options.folder)
    sizes = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    config = config_class(
        vocab_size=size,
        d_model=width,
        activation_function="swish" if config_class is MarianConfig else "relu",
        scale_embedding=True,
        **{
            f"{stack}_{key}": value
            for stack in ("encoder", "decoder")
            for key, value in sizes.items()
        },
        **ids,
    )
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(config)
    length = options.output_tokens + 1
    model.generation_config = GenerationConfig(max_length=length, suppress_tokens=[1, 2], **ids)
    model.save_pretrained(options.folder)


if __name__ == "__main__":
    main()
