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
PASSAGE = (
    "The village lay at the end of a long valley, where the river slowed down and spread out among the fields. Every "
    "spring the water rose over the lower road, and the children had to walk to school along the old railway line. "
    "Nobody could remember when the last train had come. The station was now a shop that sold bread, stamps and "
    "fishing hooks, and its owner kept a notebook in which she wrote down the height of the river each morning. After "
    "forty years she had filled eleven notebooks. When engineers came from the city to plan a new bridge, they found "
    "that her numbers were the only record there was. They copied every page, thanked her, and went away. Two summers "
    "later the bridge was opened. It stood a full metre higher than they had first intended, and in the great flood of "
    "the following year it was the only one in the county that stayed dry."
)
WHISPER_PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"


class Decoder:
    """A decoder that is handed its cache, after its encoder has read `source` if it has one."""

    def __init__(self, path: Path, source: list[int] | None = None) -> None:
        self.session = onnxruntime.InferenceSession(path)
        self.length = 0
        self.feeds = {
            port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
            for port in self.session.get_inputs()
            if port.name.startswith("past")
        }
        if source:
            mask = np.ones((1, len(source)), np.int64)
            encoder = onnxruntime.InferenceSession(path.with_name("encoder_model.onnx"))
            [states] = encoder.run(None, {"input_ids": np.array([source]), "attention_mask": mask})
            self.feeds |= {"encoder_hidden_states": states, "encoder_attention_mask": mask}

    def read(self, tokens: list[int]) -> np.ndarray:
        """The logits of each position."""
        past, self.length = self.length, self.length + len(tokens)
        given = self.feeds | {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, self.length), np.int64),
            "position_ids": np.arange(past, self.length)[None],
            "use_cache_branch": np.array([past > 0]),
        }
        logits, *cache = self.session.run(None, {port.name: given[port.name] for port in self.session.get_inputs()})
        for port, value in zip(self.session.get_outputs()[1:], cache):
            if value.size > 0:
                self.feeds[port.name.replace("present", "past_key_values")] = value
        return logits[0]


def continue_text(path: Path, source: list[int] | None = None) -> dict[str, object]:
    decoder = Decoder(path, source)
    prompt = [0] if source else AutoTokenizer.from_pretrained(path.parent).encode(PROMPT)
    tokens: list[int] = []
    while len(tokens) < 256:
        tokens.append(int(decoder.read(tokens[-1:] or prompt)[-1].argmax()))
    return {"source": source, "prompt": prompt, "tokens": tokens}


def measure_perplexity(path: Path, tokens: list[int], source: list[int] | None = None) -> dict[str, object]:
    logits = Decoder(path, source).read(tokens[:-1]).astype(np.float64)
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(logits)), tokens[1:]]
    return {"source": source, "tokens": tokens, "perplexity": float(np.exp(losses.mean()))}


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
    smol, t5 = (AutoTokenizer.from_pretrained(models / name) for name in ["smollm2", "t5-small"])
    to_translate = t5.encode(f"translate English to German: {PASSAGE}")
    merged, merged_4bit = "t5-small/decoder_model_merged.onnx", "t5-small/decoder_model_merged_4bit.onnx"
    to_summarize, retold = t5.encode(f"summarize: {PASSAGE[:440]}"), [0, *t5.encode(PASSAGE)]
    expected = {
        "oracle": f"onnxruntime {onnxruntime.__version__}",
        "continuations": {
            **{name: continue_text(models / name) for name in ["smollm2/model.onnx", "distilgpt2/model.onnx"]},
            merged: continue_text(models / merged, to_translate),
        },
        "perplexities": {
            "smollm2-4bit/model.onnx": measure_perplexity(models / "smollm2-4bit/model.onnx", smol.encode(PASSAGE)),
            merged_4bit: measure_perplexity(models / merged_4bit, retold, to_summarize),
        },
        "transcripts": {path.name: transcribe(models / "whisper-tiny", path) for path in sorted(wavs.glob("*.wav"))},
    }
    Path(__file__).with_name("expected.json").write_text(json.dumps(expected) + "\n")
