import json
import random
import re

import pytest

from ipystream.model.json_strings import STRING, JsonNesting


def test_brackets_in_strings_are_not_counted_however_the_text_is_cut():
    rng = random.Random(3)
    for _ in range(200):
        words = "".join(rng.choices('\\"{}[]\n a', k=8))
        text = json.dumps({words: [words]})
        cut = rng.randrange(1, len(text))
        nesting = JsonNesting()
        nesting.read(text[:cut])

        assert nesting.depth > 0
        assert nesting.read_line(text[cut:] + " {", 0) == len(text) - cut
        assert (nesting.depth, nesting.in_string) == (0, False)
        assert list(map(json.loads, re.findall(STRING, text))) == [words, words]


@pytest.mark.parametrize("line", ['{"a\n', '{"a\\\n'])
def test_reading_stops_at_a_line_end_in_a_string(line):
    nesting = JsonNesting()

    assert nesting.read_line(line + '"}', 0) == len(line)
    assert nesting.in_string
