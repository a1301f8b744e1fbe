"""Whatever the text and the frames: the one-shot HTML at the end, and no breach on the way."""

import random
import re

import pytest

from fuzz import unfenced
from ipystream.formats.markdown.block.tags import BLOCK_TAGS, INLINE_TAGS
from tests.support.chunks import at_random, in_pieces
from tests.support.markdown import finished, frames
from tests.support.policy import breaches

PIECES = [
    *("\n", "\n", "\n\n", " ", "  ", "    ", "\t", "a", "word ", "שלום", "中。", "&amp;", "\\"),
    *("- ", "1. ", "> ", "# ", "---", "===", "[x] ", "[!NOTE]", "|", "| a | b |\n", "|-|-|\n"),
    *("```", "~~~", "```markdown\n", "```json\n", "```python\n", '{"a":1}', '"', "`"),
    *("*", "**", "_", "~~", "$", "$$", "\\(", "\\)", "\\[", "\\]", "x^2", "\\href{a}{b}"),
    *("[", "]", "(", ")", "[^n]", "[^n]: ", "[abc][a]", "[a]: http://x.y\n", "http://a.b"),
    *("](javascript:a)", "![i](http://a.b/c)", "<img src=a onerror=b>", "<script>", "<style>"),
    *("<b id=a>", "</b>", "<div style=a>", "</div>", "<details>", "</details>", "<summary>"),
    *("<table>", "<tr>", "<td>", "</table>", "<ul>", "<li>", "<p>", '<a href="data:a">', "</a>"),
    *("• ", "– ", "\u2003", "-" * 9 + "\n", "x = 1", "import os\n", "f() {", '"""', "├─", "a   b"),
    *("C:\\", "__init__", "\\boxed{", "```math\n", ":\n"),
]
OPTIONS = [{"dialect": "chat"}, {"dialect": "gfm"}, {"hold_blocks": True}, {"max_depth": 2}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_short_texts(options):
    for seed in range(100):
        rng = random.Random(seed)
        text, cut = "".join(rng.choices(PIECES, k=rng.randint(1, 30))), seed % 4 == 0
        drawn = frames(at_random(text, seed), cut=cut, **options)
        assert drawn[-1] == finished(text, cut=cut, **options), text
        assert [breach for html in drawn for breach in breaches(html)] == [], text


@pytest.mark.parametrize("dialect", ["chat", "gfm"])
def test_texts_long_enough_to_be_drawn_in_parts(dialect):
    for seed in range(6):
        rng = random.Random(seed)
        runs = ("".join(rng.choices(PIECES, k=3)) * rng.choice([1, 1, 150]) for _ in range(6))
        text = "".join(runs)
        drawn = frames(at_random(text, seed, longest=600), dialect=dialect)
        assert drawn[-1] == finished(text, dialect=dialect), seed
        assert breaches(drawn[-1]) == [], seed


def test_no_mix_of_tags_fails_or_loses_a_word():
    others = ("col", "colgroup", "section", "span", "select", "title", "svg", "!-- note --")
    table = ("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")
    names = [*sorted(BLOCK_TAGS | INLINE_TAGS), *others]
    for seed in range(300):
        rng = random.Random(seed)
        tags = rng.choices([*table, *others] if seed % 2 else names, k=rng.randint(1, 10))
        text = "<table>" * (seed % 3 == 0) + "".join(
            rng.choice(["<{}>", "<{}>", "</{}>"]).format(tag)
            + rng.choice(["", "", "\n", "\n\n", f"w{number}w", f"\n- w{number}w\n"])
            for number, tag in enumerate(tags)
        )
        drawn = frames(at_random(text, seed, longest=20))
        assert [breach for html in drawn for breach in breaches(html)] == [], text
        assert re.findall(r"w\dw", drawn[-1]) == re.findall(r"w\dw", text), text


def test_no_mix_of_code_and_prose_loses_or_moves_a_line():
    lines = [
        *("x = N", "# note N", "import mN", "    go(N)", "}", "key:", "  a: N", "\u2003f_N();"),
        *("", "", "─" * 9, "-" * 9, "We are at N now.", "Try N:", "• item N", "A    N", "└─ N"),
    ]
    for seed in range(300):
        rng = random.Random(seed)
        chosen = rng.choices(lines, k=rng.randint(2, 12))
        text = "\n".join(line.replace("N", f"{90 + n}9") for n, line in enumerate(chosen))
        html = frames(at_random(text, seed, longest=20), cut=seed % 4 == 0)[-1]
        assert html == finished(text, cut=seed % 4 == 0), text
        assert re.findall(r"\d{3,}", html) == re.findall(r"\d{3,}", text), text


def test_a_long_paragraph_means_what_its_sentences_do():
    sentence = "A **bold _word_ here**, `some code`, $x + y$ and [a link](https://a.org)."
    one = finished(sentence).removeprefix("<p>").removesuffix("</p>")
    for gap, shown in ((" ", " "), ("\n", "<br>\n")):
        assert finished(gap.join([sentence] * 100)) == f"<p>{shown.join([one] * 100)}</p>"


def test_emphasis_spans_the_parts_of_a_paragraph():
    words = "word " * 600 + "end"
    assert finished(f"A *{words}*.") == f"<p>A <em>{words}</em>.</p>"


def test_colours_in_a_long_fence_are_those_of_its_functions():
    function = 'def f(x):\n    """One.\n\nif two\n    """\n    return x  # three\n\n'
    start, end = (
        '<pre class="ips-code"><code class="language-python" tabindex="0">',
        "</code></pre>",
    )
    one = finished(f"```python\n{function}").removeprefix(start).removesuffix(end)
    assert frames(in_pieces(f"```python\n{function * 200}", 333))[-1] == start + one * 200 + end


def test_a_definition_reaches_back_into_settled_blocks():
    *_, before, after, _ = frames(["[abc]\n\nb\n\n", "[abc]: https://a.org\n\n"])
    assert before == "<p>[abc]</p><p>b</p>"
    assert after.startswith('<p><a href="https://a.org"')


def test_a_table_may_be_padded_to_any_width():
    text = f"| a{' ' * 3_000}| b |\n|{'-' * 5_000}|-|\n| 1 | 2{' ' * 3_000}|\n"
    drawn = frames(in_pieces(text, 100))
    assert drawn[-1] == finished("| a | b |\n|-|-|\n| 1 | 2 |\n")
    assert not any("|" in html for html in drawn)


@pytest.mark.parametrize(("language", "accessor"), [("python", "."), ("js", "."), ("php", "->")])
def test_an_accessor_has_no_colour_but_an_operator_has(language, accessor):
    html = finished(f"```{language}\na{accessor}b + c\n```")
    assert html.count('class="ips-o"') == html.count('<span class="ips-o">+</span>') == 1


def test_no_mix_of_code_and_prose_loses_a_word():
    rng = random.Random(0)
    for data in [*unfenced.SEEDS, *(rng.randbytes(rng.randint(2, 12)) for _ in range(60))]:
        unfenced.check(data)
