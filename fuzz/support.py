"""What the fuzz targets share."""

import random
import re
import zlib

# Long enough to cross a segment of prose and a leaf of HTML, which no short input would.
_STRETCHED_CHARS = 1_100
_TO_STRETCH = re.compile("\x7f([^\x7f]+)\x7f")


def text_of(data: bytes) -> str:
    """Decode an input. What stands between two DEL characters is repeated, in up to two places."""
    text = data.decode("utf-8", "ignore")
    return _TO_STRETCH.sub(lambda part: part[1] * (_STRETCHED_CHARS // len(part[1])), text, count=2)


def stretched(text: str) -> str:
    """Return a seed whose middle third `text_of` repeats."""
    third = len(text) // 3
    return "\x7f".join([text[:third], text[third : 2 * third], text[2 * third :]])


def pieces_of(text: str) -> list[str]:
    """Cut `text` at points that follow from it, so that a finding can be replayed."""
    rng = random.Random(zlib.crc32(text.encode("utf-8", "surrogatepass")))
    pieces, start, longest = [], 0, max(9, len(text) // 20)
    while start < len(text):
        size = rng.randint(1, longest)
        pieces.append(text[start : start + size])
        start += size
    return pieces
