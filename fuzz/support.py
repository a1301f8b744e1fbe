"""What the fuzz targets share."""

import random
import zlib


def text_of(data: bytes) -> str:
    return data.decode("utf-8", "ignore")


def pieces_of(text: str) -> list[str]:
    """Cut `text` at points that follow from it, so that a finding can be replayed."""
    rng = random.Random(zlib.crc32(text.encode("utf-8", "surrogatepass")))
    pieces, start = [], 0
    while start < len(text):
        size = rng.randint(1, 9)
        pieces.append(text[start : start + size])
        start += size
    return pieces
