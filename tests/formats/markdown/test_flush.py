import pytest

from ipystream import find_safe_flush_point
from tests.support.markdown import finished, frames

TABLE = "| a | b |\n|---|---|\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("safe", "held"),
    [
        ("", ""),
        ("Plain **text", ""),
        ("a\n", "```py\nb"),
        ("a\n", "~~~\n```\nb\n"),
        ("a\n", "````\n```\nb\n"),
        ("a\n", "``"),
        ("a\n```\nb\n```", ""),
        ("```\na\n```\n", "```\nb"),
        ("- a\n", "  ```\n  b\n"),
        ("Use ```a``` or `b", ""),
        ("a\n\n", "| a | b |"),
        ("a\n\n", "| a | b |\n"),
        ("a\n\n", "| a | b |\n|--"),
        ("| a |\n\n", ""),
        (TABLE, ""),
        (TABLE + "| 1 | 2 |\n", "| 3 |"),
        ("| 1 | 2 |\n| 3 | 4 |\n", "| 5"),
        ("a\n", "<div>\nb\n\nc"),
        ("a\n", "<DIV><div>b</div>"),
        ("a\n", "<table class='b"),
        ("<details>a</details> b", ""),
        ("<hr><br><img src=a><div/> <b>a `<div>`", ""),
        ("```\n<div>\n```\n", ""),
    ],
)
def test_flush_point(safe, held, line_end):
    safe, held = safe.replace("\n", line_end), held.replace("\n", line_end)
    assert find_safe_flush_point(safe + held) == len(safe)


def test_too_much_is_not_held():
    assert find_safe_flush_point("```\n" + "a" * 9_996) == 0
    assert find_safe_flush_point("```\n" + "a" * 9_997) == 10_001
    assert find_safe_flush_point("```\nabc", max_held=5) == 7


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="buffer must be a str, not bytes"):
        find_safe_flush_point(b"a")
    with pytest.raises(ValueError, match="max_held"):
        find_safe_flush_point("a", -1)


def test_hold_blocks_shows_a_fence_whole():
    source = "a\n\n```\nb\nc\n```\n"
    drawn = frames(source, hold_blocks=True)
    assert set(drawn) == {"<p>a</p>", "<p>a\n</p>", finished(source)}


def test_hold_blocks_lets_go_at_the_end():
    assert frames("```\na", hold_blocks=True)[-2:] == ["", finished("```\na")]
