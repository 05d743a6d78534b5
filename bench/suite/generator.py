"""One engine under optimum, which is not patched. It runs in optimum's own environment.

It loads a model, then generates once for each line that it reads, and answers with a line of JSON.
"""

import argparse
import json
import sys
import time
import wave
from collections.abc import Callable
from typing import Any

import numpy as np

NEW_TOKENS = 48
PROMPTS = [
    "The old mill stood beside the river, and every morning the miller",
    "A good recipe for bread needs only",
    "In the middle of the night, the telephone rang and",
    "The history of the steam engine begins",
]
WHISPER_RATE = 16_000

Generate = Callable[[], Any]  # gives the tokens of each sequence


def read_speech(path: str) -> Any:
    with wave.open(path) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
        times = np.arange(0, len(samples), file.getframerate() / WHISPER_RATE)
    return np.interp(times, np.arange(len(samples)), samples)


def prepare(arguments: argparse.Namespace) -> tuple[Generate, Any]:
    """With the tokenizer."""
    import onnxruntime
    import transformers
    from optimum import onnxruntime as optimum

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = arguments.threads
    model = getattr(optimum, arguments.kind).from_pretrained(
        arguments.folder, session_options=options, use_io_binding=arguments.io_binding
    )
    if getattr(model, "is_merged", True) is False and model.config.is_encoder_decoder:
        sys.exit("optimum has not loaded the merged decoder")

    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.folder)
    if arguments.speech:
        extract = transformers.AutoFeatureExtractor.from_pretrained(arguments.folder)
        speech = [read_speech(arguments.speech)] * arguments.batch
        inputs = extract(speech, sampling_rate=WHISPER_RATE, return_tensors="pt")
        inputs["language"] = "en"
    else:
        if not model.config.is_encoder_decoder:
            tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.eos_token
        texts = [arguments.prefix + PROMPTS[i % len(PROMPTS)] for i in range(arguments.batch)]
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        inputs |= {"min_new_tokens": NEW_TOKENS, "pad_token_id": tokenizer.pad_token_id}
    return lambda: model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False), tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", help="a class of optimum.onnxruntime")
    parser.add_argument("folder")
    parser.add_argument("--leat", action="store_true")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--io-binding", action="store_true")
    parser.add_argument("--prefix", default="", help="for each prompt")
    parser.add_argument("--speech", help="a WAV file, in place of the prompts")
    arguments = parser.parse_args()

    if arguments.leat:
        import leat

        leat.replace_onnxruntime()

    import torch

    torch.set_num_threads(1)  # or its own threads spin beside the engine's
    generate, tokenizer = prepare(arguments)
    for _ in sys.stdin:
        start = time.perf_counter()
        tokens = generate()
        seconds = time.perf_counter() - start
        texts = tokenizer.batch_decode(tokens, skip_special_tokens=True)
        print(json.dumps({"seconds": seconds, "texts": texts}), flush=True)


if __name__ == "__main__":
    main()
