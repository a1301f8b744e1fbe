"""What `tokens=True` costs."""

import random
from functools import partial
from math import log

from benchmarks.cpu import blocks, stream
from benchmarks.inputs import SHAPES, SMALL
from benchmarks.timing import ratio
from ipystream import Token
from tests.support.chunks import in_pieces

CASES = {
    "Answers": ("answer", {}),
    '`format="text"`': ("answer", {"format": "text"}),
    "JSON": ("json", {}),
    "XML": ("xml", {}),
}


def scripted_tokens(text: str) -> list[Token]:
    """Return tokens of four characters, each with a made-up probability and five alternatives."""
    rng = random.Random(0)
    return [
        Token(piece, log(rng.random() ** 0.3), {f" {n}{piece}": -2.0 - n for n in range(5)})
        for piece in in_pieces(text, 4)
    ]


def shading(case: str) -> dict[str, float]:
    """Return CPU over that of the same tokens unshaded, its growth, and the size of the page."""
    shape, options = CASES[case]
    small = scripted_tokens(SHAPES[shape](SMALL))
    large = scripted_tokens(SHAPES[shape](4 * SMALL))
    shaded = partial(stream, frame=blocks, tokens=True, **options)
    unlimited = partial(shaded, max_shaded_tokens=len(large))
    cpu = ratio(partial(unlimited, small), partial(stream, small, blocks, **options), rounds=5)
    growth = ratio(
        partial(unlimited, large), lambda: [unlimited(small) for _ in range(4)], rounds=3
    )
    page = shaded(large, every=len(large))._repr_mimebundle_()["text/html"]
    return {"cpu": cpu, "growth": 4 * growth, "saved_kb": len(page.encode()) / 1000}
