"""How often one answer is parsed."""

from ipystream import Renderer
from tests.support.documents import parsers_built

BROKEN = "[{\"a\": 1}, {'a': 2,}]"
FORMS = ("%s", "Here:\n%s", "Here:\n%s\nDone.", "Here:\n```json\n%s\n```\nDone.")


def most_parsers() -> int:
    """Return the most that any form of a short broken answer takes, to be shown and read."""
    return max(_parsers(form % BROKEN, name) for form in FORMS for name in ("auto", "table"))


def _parsers(text: str, name: str) -> int:
    with parsers_built() as built:
        renderer = Renderer(format=name)
        for char in text:
            renderer.feed(char)
            renderer.html()
        result = renderer.close()
        assert result.json == result.rows
        assert result.repairs
    return len(built)
