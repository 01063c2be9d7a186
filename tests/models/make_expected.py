"""Writes expected.json: what ONNX Runtime gives for the models of examples/export_models.py.

    python tests/models/make_expected.py MODELS_FOLDER WAV_FOLDER
"""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import onnxruntime
from transformers import AutoTokenizer, WhisperFeatureExtractor

PROMPT = "The best way to learn a language is"
WHISPER_PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"


def continue_text(folder: Path) -> dict[str, object]:
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    names = [port.name for port in session.get_inputs()]
    empty = {name: np.zeros((1, 3, 0, 64), np.float32) for name in names if name.startswith("past")}
    tokens = tokenizer.encode(PROMPT)
    for _ in range(32):
        # No cache: each step reads the whole text again.
        given = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(len(tokens))[None],
        }
        [logits] = session.run(["logits"], {name: (given | empty)[name] for name in names})
        tokens.append(int(logits[0, -1].argmax()))
    return {"prompt": tokens[:-32], "tokens": tokens[-32:], "text": tokenizer.decode(tokens)}


def transcribe(folder: Path, path: Path) -> dict[str, object]:
    with wave.open(str(path)) as wav:
        samples = np.frombuffer(wav.readframes(wav.getnframes()), np.int16) / 32768
    features = WhisperFeatureExtractor.from_pretrained(folder)(samples, sampling_rate=16000, return_tensors="np")
    [heard] = onnxruntime.InferenceSession(folder / "encoder_model.onnx").run(None, dict(features))
    decoder = onnxruntime.InferenceSession(folder / "decoder_model.onnx")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.encode(WHISPER_PROMPT, add_special_tokens=False)
    tokens: list[int] = []
    while True:
        [logits] = decoder.run(["logits"], {"input_ids": np.array([prompt + tokens]), "encoder_hidden_states": heard})
        best = int(logits[0, -1].argmax())
        if best == tokenizer.eos_token_id:
            return {"tokens": tokens, "text": tokenizer.decode(tokens).strip()}
        tokens.append(best)


if __name__ == "__main__":
    models, wavs = map(Path, sys.argv[1:])
    expected = {
        "oracle": f"onnxruntime {onnxruntime.__version__}",
        "continuations": {name: continue_text(models / name) for name in ["smollm2", "smollm2-4bit"]},
        "transcripts": {path.name: transcribe(models / "whisper-tiny", path) for path in sorted(wavs.glob("*.wav"))},
    }
    Path(__file__).with_name("expected.json").write_text(json.dumps(expected) + "\n")
