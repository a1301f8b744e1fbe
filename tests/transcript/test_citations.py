import pytest

from ipystream import Citation, Image, redact
from tests.support.chunks import stream
from tests.support.policy import breaches
from tests.support.visible import text_of

A, B = "https://example.org/a", "https://example.org/b"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)


def test_a_source_is_marked_where_it_is_cited_and_listed_once():
    chunks = ["One.", Citation(A, quote="p"), " Two.", Citation(B), Citation(A, "Title", "q")]
    frames, result = stream(chunks)
    assert "One.[1]" in text_of(frames[1])
    assert text_of(result.html).startswith("One.[1] Two.[2][1] Title")
    assert result.text == "One. Two."
    assert result.citations == [Citation(A, "Title", "p\n\nq"), Citation(B)]


@pytest.mark.parametrize("filters", [[], [redact("secret", mask="#")]])
def test_a_position_that_comes_late_is_found_past_markers_and_filters(filters):
    text = "<think>Hmm.</think>The sea is very deep. It is secret and wet."
    result = stream([*text, Citation(A, offset=len(" It is secret and wet."))], filters=filters)[1]
    assert "deep.[1] It is" in text_of(result.html)


@pytest.mark.parametrize(
    "halves",
    [
        ('{"a": "b', 'c"}'),
        ("````\n```\nco", "de\n````"),
        ("Run:\n\n    ls", " -l"),
        ("Run: ```python\nx = compute", "\n"),
        ("Run this.\n\nimport os\nx = os.getcwd()", "\n"),
        ("| a | b |\n|-|", "-|\n| 1 | 2 |"),
    ],
)
def test_no_mark_is_put_into_data_or_code(halves):
    result = stream([halves[0], Citation(A), halves[1]])[1]
    assert result.html.startswith(stream(halves)[1].html)
    assert result.citations == [Citation(A)]


@pytest.mark.parametrize(
    ("halves", "after"),
    [
        (("Use `a", "b`."), "</code>"),
        (("It is $x^2", "$ here."), "</span></span>"),
        (("$$\nx", "^2\n$$"), "</span></span>"),
        (("See [the ma", "p](https://example.org)."), "</a>"),
        (('See <a href="https://example.org">th', "is</a>."), "</a>"),
        (("A star: \\", "*."), "*"),
        (("It is **bold**", " here."), "</strong>"),
        (("Price: $$ (fair), or $5.", ""), "$5."),
        (("| a | b |\n|-|-|\n| 1 | 2 |", "\n"), "<td>2"),
        (("|a|b|\n|-|-|\n|1|", "2|"), "<td>1"),
        (("> - One.\n\n", "Two."), "One."),
        (("word " * 400 + "end.", " More."), "end."),
    ],
    ids=range(12),
)
def test_a_mark_follows_the_element_that_it_is_in_and_changes_nothing_else(halves, after):
    html = stream([halves[0], Citation(title="T"), halves[1]])[1].html
    assert html.startswith(stream(halves)[1].html.replace(after, after + "<sup>[1]</sup>"))


def test_marks_count_up_from_the_top_whatever_order_they_came_in():
    unmarked = Citation(title="Searched", offset=None)
    chunks = [unmarked, "One.\n\n", "Two.", Citation(B), Citation(A, offset=6), " 3.", Citation(A)]
    frames, result = stream(chunks)
    assert "Two.[1]" in text_of(frames[3])
    assert "".join(text_of(result.html).split()) == f"One.[1]Two.[2]3.[1]{A}{B}Searched"
    assert [each.url for each in result.citations] == [A, B, None]


def test_a_source_is_only_text_and_is_filtered():
    cited = Citation("javascript:alert(1234)", "<img src=x>", "pin 1234")
    result = stream(["Hi", cited], filters=[redact("1234", mask="#")])[1]
    assert (breaches(result.html), "1234" in result.html, "href" in result.html) == (
        [],
        False,
        False,
    )
    assert "<img src=x>" in text_of(result.html)


def test_an_image_is_shown_within_its_limit_and_kept_either_way():
    for limit, shown in [(100, 'src="data:image/png;base64,'), (10, "max_image_bytes=10")]:
        result = stream([Image(PNG, "image/png")], max_image_bytes=limit)[1]
        assert (shown in result.html, result.images[0].data) == (True, PNG)
    with pytest.raises(ValueError, match="bytes or Base64"):
        Image("not base 64!", "image/png")
