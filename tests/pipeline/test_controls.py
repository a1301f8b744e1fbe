import random
import re

import pytest

from ipystream.pipeline.controls import Controls, printable
from tests.support.chunks import at_random


def cleaned(pieces, **options):
    controls = Controls(**options)
    return "".join(map(controls.feed, pieces)) + controls.flush()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x07b", "alinkb"),
        ("a\x1b(Bb\x1b7c", "abc"),
        ("cut \x1b[38;5", "cut "),
        ("\x1b]never closed\nnext", "]never closed\nnext"),
        ("a\x00\x07\x08b\tc", "ab\tc"),
        ("\ufeff# Title", "# Title"),
        ("one\r\ntwo\rthree\n\r\n", "one\ntwo\nthree\n\n"),
        ("one\r\x1b[0m\ntwo", "one\ntwo"),
        ("\ud83d\ude80 and \ud83d alone \ude80", "🚀 and � alone �"),
    ],
)
def test_cleans_whole_and_by_character(text, expected):
    assert cleaned([text]) == cleaned(text) == expected


def test_a_sequence_that_never_ends_lets_the_text_out():
    assert Controls().feed("\x1b]" + "x" * 3000).count("x") == 3000


@pytest.mark.parametrize("kept", ["none", "edits and colours"])
def test_chunking_never_matters(kept):
    alphabet = [
        "\x1b",
        "[",
        "]",
        "\\",
        "\x07",
        "m",
        "1",
        " ",
        "\r",
        "\n",
        "\ufeff",
        "\ud83d",
        "\ude80",
    ]
    for seed in range(3000):
        text = "".join(random.Random(seed).choices(alphabet, k=12))
        whole = cleaned([text], kept=kept)
        cut = cleaned(at_random(text, seed, 3), kept=kept)
        assert cut == whole, repr(text)
        assert "\x1b" not in (whole if kept == "none" else re.sub(r"\x1b\[[\d;]*[mKJ]", "", whole))


def test_printable_also_drops_the_high_controls():
    assert printable("a\x9b31m\x7fb\x1b[2J") == "a31mb"
