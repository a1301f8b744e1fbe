"""Ways to cut a text, and to run it through a renderer."""

import random

from ipystream import Renderer


def in_pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def at_random(text, seed, longest=12):
    rng, pieces, start = random.Random(seed), [], 0
    while start < len(text):
        size = rng.randint(1, longest)
        pieces.append(text[start : start + size])
        start += size
    return pieces


def chunkings(text):
    """The text whole, by character, by three characters and by byte."""
    return [[text], in_pieces(text, 1), in_pieces(text, 3), in_pieces(text.encode(), 1)]


def stream(chunks, **options):
    """Return the frame after each chunk, and the result."""
    renderer = Renderer(**options)
    frames = []
    for chunk in chunks:
        renderer.feed(chunk)
        frames.append(renderer.html())
    return frames, renderer.close()
