"""Records how Pillow resizes a picture of noise: python tests/js/make_pil_cases.py"""
import json
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT = 67, 45
#: The mode, the size, and the box (left, top, right, bottom) that is taken.
CASES: list[tuple[str, tuple[int, int], tuple[float, float, float, float]]] = [
    ("RGB", (7, 5), (0, 0, WIDTH, HEIGHT)),
    ("RGBX", (9, 4), (10.5, 3, 60, 31.25)),
    ("RGB", (3, 12), (0, 40, WIDTH, HEIGHT)),
    ("L", (33, 2), (0, 0, WIDTH, HEIGHT)),
    ("L", (1, 1), (0, 0, WIDTH, HEIGHT)),
]


def record(mode: str, size: tuple[int, int], box: tuple[float, float, float, float]) -> dict[str, object]:
    noise = bytes(i * i % 251 for i in range(WIDTH * HEIGHT * len(mode)))
    resized = Image.frombytes(mode, (WIDTH, HEIGHT), noise).resize(size, Image.Resampling.BILINEAR, box)
    return {"channels": len(mode), "size": size, "box": box, "rgb": resized.convert("RGB").tobytes().hex()}


cases = [record(*case) for case in CASES]
Path(__file__).with_name("pil_cases.json").write_text(json.dumps({"width": WIDTH, "height": HEIGHT, "cases": cases}) + "\n")
