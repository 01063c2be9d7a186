"""Writes the gzipped JSON that cases.ts reads: small models with their inputs and an oracle's outputs."""

import base64
import gzip
import io
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Tensors = dict[str, np.ndarray]


@dataclass
class Case:
    name: str
    model: bytes
    #: Inputs and expected outputs, for each run of one session.
    runs: list[tuple[Tensors, Tensors]]
    #: How far an integer output may lie from the oracle's.
    steps: int = 0
    #: Graph operators that must run, so that a silent fall back to floats fails the test.
    operators: list[str] = field(default_factory=list)
    #: MXNet's parameter file.
    params: bytes = b""
    #: The TFLite signature to run.
    signature: str = ""
    #: For a model that must not load: a regular expression for the error's message.
    refusal: str | None = None


def as_array(value: np.ndarray | list[dict[int | str, float]]) -> np.ndarray:
    """A ZipMap's maps become rows."""
    if isinstance(value, list):
        return np.array([list(row.values()) for row in value], "float32")
    array = np.array(value, order="C")
    return array.astype(str) if array.dtype == object else array


def encode(tensors: Tensors) -> dict[str, str]:
    encoded = {}
    for name, tensor in tensors.items():
        file = io.BytesIO()
        np.save(file, as_array(tensor))
        encoded[name] = base64.b64encode(file.getvalue()).decode()
    return encoded


def write_cases(name: str, cases: list[Case]) -> None:
    """`name` is a path within the tests' folder."""
    entries = [
        {
            "name": case.name,
            "model": base64.b64encode(case.model).decode(),
            "runs": [{"inputs": encode(inputs), "outputs": encode(outputs)} for inputs, outputs in case.runs],
            "steps": case.steps,
            "operators": case.operators,
            **({"params": base64.b64encode(case.params).decode()} if case.params else {}),
            **({"signature": case.signature} if case.signature else {}),
            "refusal": case.refusal,
        }
        for case in cases
    ]
    (Path(__file__).parents[1] / name).write_bytes(gzip.compress(json.dumps(entries).encode(), mtime=0))
    print(f"{name}: {len(cases)} cases")
