"""The pipeline takes a call for an example exactly where the page shows it as code."""

import random

import lxml.html
import pytest

from ipystream import render
from tests.support.chunks import in_pieces
from tests.support.written_calls import detect

CALL = '<tool_call>{"name": "probe", "arguments": {}}</tool_call>'
PROSE = ["The tide turns at six.", "Here is the format:", "# Steps", "- one", "1. First", "---"]
CODE = ["import os", "x = os.getcwd()", "y = 1", "def f():", "    return 1", "ls -l", "print(x)"]
FENCES = [
    *("```", "```", "```py", "~~~", "````", "````py", "```diff", "  ```", "   ```sh", "- ```"),
    *("Run this: ```bash", "Like so:```", "ls -l```", "``` Then it ends.", "```sh ls", "> ```"),
]
OTHERS = ["", "", "", "A `span` here.", "One ` mark.", "Two `` marks.", "-" * 20]
EDITS = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "@@ -1,2 +1,2 @@", "-old", " ```"]
LINES = [*PROSE, *CODE, *FENCES, *OTHERS, *EDITS]
PLACES = [
    *("{}", "{}", "{}", "  {}", "    {}", "\t{}", "- {}", "Now:{}", "`{}`", "``{}`` and ` too."),
    *("\\`{}\\`", "Use `a, {}", "{} ` too.", "reply = {}", "<code>1 {}</code>"),
]


def shows_as_code(text, dialect="chat"):
    html = render(text, format="markdown", reasoning="off", dialect=dialect).html
    page = lxml.html.fromstring(html)
    # A span that ends right before a word is a stray backtick, paired with the next span's opener.
    meant = (code for code in page.iter("code") if not (code.tail or "")[:1].isalpha())
    return any("probe" in code.text_content() for code in meant)


def answers(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        above, below = (rng.choices(LINES, k=rng.randrange(most)) for most in (6, 4))
        yield "\n".join(["Let me explain it.", "", *above, rng.choice(PLACES).format(CALL), *below])


@pytest.mark.parametrize("dialect", ["chat", "gfm"])
def test_a_call_is_listed_unless_the_page_shows_it_as_code(dialect):
    listed = 0
    for text in answers(seed=23, count=400):
        is_listed = bool(render(text, dialect=dialect).tool_calls)
        listed += is_listed

        assert is_listed != shows_as_code(text, dialect), text
    assert 80 < listed < 320


def test_the_decision_does_not_depend_on_chunks():
    for text in answers(seed=24, count=150):
        assert detect(text) == detect(in_pieces(text, 7)) == detect([text]), text


@pytest.mark.parametrize(
    "template",
    [
        "The format is: ```xml\n{}\n```",
        "> ```\n> {}\n> ```",
        "```markdown\n# Guide\n{}\n```",
        "```markdown\n# Guide\n```\n{}\n```\n```",
        "Write `" + "a, " * 200 + "\n{}\n" + "b " * 300 + "` for it.",
        "| Form |\n|---|\n| `{}` |",
        "Write\n```{}```",
        "用`{}`即可",
        "import os\n{}\nprint(os.sep)",
    ],
    ids=lambda text: text[:24],
)
def test_an_example_is_not_listed(template):
    assert detect(template.format(CALL)).calls == []


@pytest.mark.parametrize(
    "template",
    [
        "```sh\nls\n```{}",
        "```sh\nls```{}",
        "```xml\n<config>\n```\n{}",
        '```json\n{{"a": [\n```\nIt is 5" wide.\n{}',
        "```markdown\n# Guide\n```\n{}",
        "- Run:\n  ```sh\n  ls\n- Then I call.\n\n{}",
        "> A quote.\n{}",
        "<name> is a placeholder.\n{}",
        '{{"plan": 1}}\n{}',
        'The plan: {{\n  "a": 1\n}}\n{}',
        "import os\nprint(os.sep)\n\n{}",
        "    {}",
    ],
)
@pytest.mark.parametrize(
    "call", [CALL, '<tool_call>{"name": "sh", "arguments": {\n"run": "echo `ls`"}}</tool_call>']
)
def test_a_real_call_is_listed(template, call):
    assert len(detect(template.format(call)).calls) == 1
