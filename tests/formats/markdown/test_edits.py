"""Diffs and SEARCH/REPLACE blocks as a user gets them. `fixtures/edits.txt` has their HTML."""

import lxml.html
import pytest

from ipystream import render
from tests.support.chunks import in_pieces
from tests.support.markdown import finished, frames

EDIT = "<<<<<<< SEARCH\n```\nold\n```\n=======\n- new\n>>>>>>> REPLACE\n"
DIFF = "--- a\n+++ b\n@@ -1,4 +1,4 @@\n ```sh\n-old\n\n+new\n ```\n"


@pytest.mark.parametrize("code", [EDIT, DIFF], ids=["edit", "diff"])
@pytest.mark.parametrize("template", ["Apply:\n{}\nDone.", "Apply:\n```diff\n{}```\nDone."])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_code_gives_it_whole(template, code, line_end):
    result = render(template.format(code).replace("\n", line_end))

    assert result.code() == result.code("diff") == [code]


@pytest.mark.parametrize("code", [EDIT, DIFF], ids=["edit", "diff"])
def test_no_frame_shows_it_as_anything_else(code):
    for html in frames(code):
        assert not html or (html.startswith("<pre") and html.endswith("</pre>"))


def test_a_long_edit_keeps_the_colour_of_each_half():
    old, new = "+ old line\n" * 1000, "- new line\n" * 1000
    text = f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE"
    for html in (finished(text), frames(in_pieces(text, 900))[-2]):
        page = lxml.html.fromstring(html)

        assert page.xpath("//*[@class='ips-del']/text()") == old.splitlines()
        assert page.xpath("//*[@class='ips-ins']/text()") == new.splitlines()


def test_blank_lines_under_a_diff_are_not_waited_over_for_ever():
    assert render(DIFF + "\n" * 100 + "+more").code() == [DIFF]
