import random
import re
from math import log

import lxml.html
import pytest

from ipystream import Renderer, Text, Token, ToolCall, display_stream
from tests.support.policy import breaches

PROSE = """# A **title** #

Plain *words*, ~~gone~~ and ***both***, `code`, `` a`b ``, 2*3, \\a\\b\\c\\d\\e
\\* &amp; $x^2$ <b>raw</b> <no>.
See [the map](https://example.org/map "Title"), <https://a.org>, www.b.org, [3], [^1] and [r].\\
**1. **Odd** marks ~~~odd~~~ é 海 🌊 ![dot](data:image/gif;base64,R0lGODlhAQABAAAAACw=) after it.

Setext
======

[r]: https://example.org/r
[^1]: A note.
"""
LISTS = "1. One\n   - [x] done\n\n\tmore\n2. Two\n\n> quoted\n> ```py\n> x = 'a'  # b\n> ```\n"
TABLE = (
    "Above\n| a | b |\n|-|-:|\n| x \\| y | **z** |\n|1|2| | 3 |\n\n<ul><li>a</li><li>a</li></ul>\n"
)
CODE = (
    'Run: ```python\ndef f(a):\n    """Say.\n    Hi."""\n    return a < 2```\n\n'
    "    indented\n\nimport os\nx = os.getcwd()\n"
)
FENCED_DATA = '```json\n{"a" : [1,"b c"],"d":{}}\n```\n\n```xml\n<a><b k="v">c d</b><e/></a>\n```\n'
LONG = "> " + "A **long** line goes on. " * 60 + "\n\n```js\n" + "f(1); " * 200 + "\n```\n"
CASES = {
    "prose": (PROSE, {}),
    "gfm": (PROSE, {"dialect": "gfm"}),
    "lists": (LISTS, {}),
    "table": (TABLE, {}),
    "held": (TABLE + CODE, {"hold_blocks": True}),
    "code": (CODE, {}),
    "fenced data": (FENCED_DATA, {}),
    "long": (LONG, {}),
    "text": ("one <two>\n10%\r100% done\n" + "word " * 250, {"format": "text"}),
}


def tokens_of(text, rng):
    """Cut anywhere. Each token's alternative is its number, by which its title can be told."""
    pieces = []
    while text:
        size = rng.randint(1, 7)
        pieces.append(Token(text[:size], log(rng.uniform(0.01, 1)), {f"#{len(pieces)}": -9.0}))
        text = text[size:]
    return pieces


def drawn(chunks, draws=lambda: False, **options):
    renderer = Renderer(**options)
    for chunk in chunks:
        renderer.feed(chunk)
        if draws():
            renderer.html()
    return renderer.close().html


def shaded_pieces(html):
    """Return the number of each shaded piece's token, and its text."""
    inner = lxml.html.fromstring(f"<div>{html}</div>").xpath('//*[@class="ips-token"]/*')
    return [(int(re.search(r"'#(\d+)'", each.get("title"))[1]), each) for each in inner]


def without_shading(html):
    """Syntax colours are cut where tokens are, so each character is given with its ancestors."""

    def walk(element, path):
        is_ours = "ips-token" in (element.get("class"), element.getparent().get("class"))
        inside = path if is_ours else (*path, element.tag, *element.items())
        is_colour = re.fullmatch(r"ips-\w{1,3}", element.get("class", ""))
        if not (is_ours or is_colour):
            yield "<", inside
        yield from ((char, char.isspace() or inside) for char in element.text or "")
        for child in element:
            yield from walk(child, inside)
            yield from ((char, char.isspace() or inside) for char in child.tail or "")

    return list(walk(lxml.html.fromstring(f"<div>{html}</div>"), ()))


def check(text, options, seed):
    rng = random.Random(seed)
    tokens = tokens_of(text, rng)
    html = drawn(tokens, tokens=True, **options)
    assert without_shading(html) == without_shading(drawn([text], **options))
    assert drawn(tokens, lambda: rng.random() < 0.2, tokens=True, **options) == html
    for number, element in shaded_pieces(html):
        source = tokens[number].text
        is_decoded = element.xpath(".//math|.//sup|.//*[contains(@class, 'ips-tex')]") or (
            len(element.text_content()) == 1 and re.search(r"&#?\w+;|\\\W", text)
        )
        assert is_decoded or element.text_content().strip() in source.replace("\n", " ") + source
    return html


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_shading_changes_no_word_or_layout_and_stays_on_its_own_text(case, seed):
    html = check(*CASES[case], seed)
    assert breaches(html) == breaches(drawn([CASES[case][0]], **CASES[case][1]))
    root = lxml.html.fromstring(f"<div>{html}</div>")
    for footnote in root.xpath('//small[starts-with(., "result.rows: ")]'):  # our words
        footnote.drop_tree()
    unshaded = "".join(root.xpath('//text()[not(ancestor::*[@class="ips-token"])]'))
    assert len("".join(unshaded.split())) < 12


def page(chunks, **options):
    return display_stream(chunks, view="none", **options)._repr_mimebundle_()["text/html"]


def test_a_token_tells_its_probability_and_alternatives_as_text():
    alternatives = {"798": log(0.02), '"><img src=x>\n': log(0.5), "95": log(0.3)}
    html = drawn([Token("Moons: ", -0.0001), Token("798", log(0.02), alternatives)], tokens=True)
    sure, doubtful = lxml.html.fromstring(html).xpath('//*[@tabindex="0"]/*')
    assert (sure.get("class"), sure.get("title")) == (None, "'Moons: ' over 99.9%")
    assert doubtful.get("class") == "ips-doubtful"
    assert doubtful.get("title").split("\n") == [
        "'798' 2.0%",
        "or '\"><img src=x>\\n' 50.0%",
        "or '95' 30.0%",
    ]
    assert breaches(html) == []


def test_a_display_says_when_each_token_came_and_has_one_legend():
    chunks = [Token("One", -1), ToolCall("1", "f", {}), Token("Two", -1)]
    html = page(chunks, tokens=True)
    assert len(re.findall(r"36\.8%, at \d+\.\d\d s", html)) == 2
    assert html.count('class="ips-legend"') == 1
    assert "ips-token" not in page(chunks)
    assert "no probabilities" not in html


@pytest.mark.parametrize(
    ("chunks", "titles"),
    [
        (['[{"a": "', ("Ju", 0.5), ("no", 0.1), '"}]'], ["'Ju' 50.0%", "'no' 10.0%"]),
        (['[{"a": "', ("J\\u00", 0.5), ("fcno", 0.1), '"}]'], ["5.0%"]),
        (['[{"a": "J\\u00', ("fcno", 0.1), '"}]'], []),
        (["a,b\n1,", ("79", 0.9), ("8", 0.02), "\n2,3\n"], ["'79' 90.0%", "'8' 2.0%"]),
        (["|a|\n|-|\n|**", ("798", 0.02), "**|\n"], ["'798' 2.0%"]),
    ],
)
def test_a_table_of_records_shades_its_cells(chunks, titles):
    chunks = [each if isinstance(each, str) else Token(each[0], log(each[1])) for each in chunks]
    table = lxml.html.fromstring(drawn(chunks, tokens=True, format="table"))
    assert table.xpath('//td//*[@class="ips-token"]/*/@title') == titles


def test_one_note_says_how_to_ask_for_probabilities():
    html = page([Text("One", "a"), Text("Two", "b")], tokens=True)
    assert (html.count("top_logprobs"), "ips-legend" in html) == (1, False)


def test_what_is_saved_is_bounded_and_the_result_keeps_every_token():
    token = Token("ab ", -1, {"x" * 999 + str(number): -5.0 for number in range(20)})
    result = display_stream([token] * 50, view="none", tokens=True, max_shaded_tokens=10)
    assert result.html.count("ips-token") == 10
    assert len(result.html) < 10 * 400
    assert "max_shaded_tokens=10" in result._repr_mimebundle_()["text/html"]
    assert len(result.tokens) == 50


@pytest.mark.parametrize(("start", "options"), [("", {}), ("```\n", {}), ("", {"format": "text"})])
def test_a_frame_draws_again_only_the_last_few_tokens(start, options):
    renderer, seen, sizes = Renderer(tokens=True, **options), set(), []
    renderer.feed(start)
    for number in range(300):
        renderer.feed(Token(f" w{number}" + "\n" * (bool(start) and number % 8 == 7), -1))
        stack, size = [b for part in renderer.result._frame().parts for b in part.blocks], 0
        while stack:
            if (block := stack.pop()) not in seen:
                seen.add(block)
                stack += block.children
                size += len(block.start)
        sizes.append(size)
    assert sum(sizes) / len(sizes) < 1_500
