"""Tables: no crash, no dependence on chunking, no breach, and the rows that were written."""

import csv
import io
import json
from functools import partial

from fuzz.support import pieces_of, text_of
from tests.support.documents import finished, table_outcome
from tests.support.policy import breaches

SEEDS = [
    'name,note\nAda,"one, ""two""\nthree"\n\n007,\n',
    "Here they are:\n\na;b\n1;2;3\n4\n\nThat is all, then.",
    "```tsv\na\tb\n1\t2\n```\n| x | y |\n|-|-|\n| 1 | **2** |",
    '{"title": "T", "items": [{"a": 1, "b": {"c": [2]}}, {"d": "x"}], "more": [{"e": 1}]}',
    'Sure:\n{"a": [{"b": 1}]}\n{"a": 2}\nDone.\n<r><x>1</x></r>\n```json\n[{"a": 1}, 2]',
    # Its first reading depends on the chunks, and must not decide whether json-repair is asked.
    '{"te":"T","":[{a": b": "c"[2{,"d";:""<>e": ["":]',
    '{"":,b:1"":;b\n;',
]


def check(data: bytes) -> None:
    """Each input gets one of the checks, since all of them would make for few inputs a second."""
    CHECKS[len(data) % len(CHECKS)](text_of(data))


def chunks_do_not_matter(name: str, text: str) -> None:
    options = {"format": name, "reasoning": "off", "max_depth": 12}
    whole = table_outcome([text], **options)
    assert table_outcome(pieces_of(text), **options) == whole
    assert not breaches(whole.html)


def survives_as_a_cell(text: str) -> None:
    cell = "".join(char for char in text if char.isprintable() or char == "\n")
    rows = [{"id": "007", "cell": cell}, {"id": "8", "cell": "x"}]
    file = io.StringIO()
    writer = csv.DictWriter(file, ["id", "cell"], quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    for written in (file.getvalue(), json.dumps(rows)):
        assert table_outcome(pieces_of(written), format="table", reasoning="off").rows == rows
    assert finished(json.dumps(rows), format="table", reasoning="off").json == rows


CHECKS = (
    partial(chunks_do_not_matter, "table"),
    partial(chunks_do_not_matter, "auto"),
    survives_as_a_cell,
)
