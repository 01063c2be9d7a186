"""Exports models whose makers publish no ONNX files, for the examples and for `npm run check:exported`.

    pip install "optimum-onnx[onnxruntime]==0.1.0" onnxruntime-genai==0.11.4 onnx_ir==1.2.0
    python examples/export_models.py [whisper-tiny] [smollm2] [smollm2-4bit] [distilgpt2] [t5-small]
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import snapshot_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
MODELS = Path(os.environ.get("LANEWISE_CACHE", USER_CACHE / "lanewise")) / "models"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
WEIGHTS_AND_SETTINGS = ["*.json", "*.txt", "model.safetensors"]


def run_module(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def export_with_optimum(repository: str, task: str, folder: Path) -> None:
    source = snapshot_download(repository, allow_patterns=WEIGHTS_AND_SETTINGS)
    run_module("optimum.commands.optimum_cli", "export", "onnx", "--model", source, "--task", task, folder)


def export_four_bits(repository: str, folder: Path) -> None:
    """The result has MatMulNBits, GroupQueryAttention and a file of external weights."""
    source = snapshot_download(repository, allow_patterns=WEIGHTS_AND_SETTINGS)
    options = ["--precision", "int4", "--execution_provider", "cpu", "--extra_options", "hf_token=false"]
    run_module("onnxruntime_genai.models.builder", "-i", source, "-o", folder, "-c", folder / "work", *options)
    shutil.copyfile(Path(source) / "config.json", folder / "config.json")


def quantize_decoder(folder: Path) -> None:
    quantizer = MatMulNBitsQuantizer(
        str(folder / "decoder_model_merged.onnx"), block_size=32, is_symmetric=False, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "decoder_model_merged_4bit.onnx"))


def export_t5(folder: Path) -> None:
    export_with_optimum("google-t5/t5-small", "text2text-generation-with-past", folder)
    quantize_decoder(folder)


EXPORTS: dict[str, Callable[[Path], None]] = {
    "whisper-tiny": lambda folder: export_with_optimum(WHISPER, "automatic-speech-recognition-with-past", folder),
    "smollm2": lambda folder: export_with_optimum(SMOLLM2, "text-generation-with-past", folder),
    "smollm2-4bit": lambda folder: export_four_bits(SMOLLM2, folder),
    "distilgpt2": lambda folder: export_with_optimum("distilbert/distilgpt2", "text-generation-with-past", folder),
    "t5-small": export_t5,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or EXPORTS:
        EXPORTS[name](MODELS / name)
