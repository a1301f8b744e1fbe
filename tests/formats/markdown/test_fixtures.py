"""Each file in fixtures/ holds cases as title, input and HTML, parted by lines of one dot."""

import re
from pathlib import Path

import pytest
from markdown_it.utils import read_fixture_file

from tests.support.markdown import finished, frames, unfinished

FIXTURES = Path(__file__).parent / "fixtures"
FINISHED = sorted({path.stem for path in FIXTURES.glob("*.txt")} - {"unfinished", "cut"})


def cases(*topics):
    return [
        pytest.param(source[:-1], html[:-1], id=f"{topic}: {title}")
        for topic in topics
        for _, title, source, html in read_fixture_file(FIXTURES / f"{topic}.txt")
    ]


def brief(html):
    """Leave out what every link, table and code block has, and write a formula as ⟦TeX⟧."""
    html = re.sub(r'(?s)<span class="ips-mathml".*?</math></span>', "", html)
    formula = r'(?s)<span class="math[^>]*><span class="ips-tex[^>]*>(.*?)</span></span>'
    return re.sub(r' (rel|tabindex)="[^"]*"', "", re.sub(formula, r"⟦\1⟧", html))


@pytest.mark.parametrize(("source", "html"), cases(*FINISHED))
def test_finished(source, html):
    assert brief(finished(source)) == html
    assert brief(frames(source)[-1]) == html


@pytest.mark.parametrize(("source", "html"), cases("unfinished"))
def test_unfinished(source, html):
    assert brief(unfinished(source)) == html
    assert brief(frames(source)[-2]) == html


@pytest.mark.parametrize(("source", "html"), cases("cut"))
def test_cut_short(source, html):
    assert brief(finished(source, cut=True)) == html
    assert brief(frames(source, cut=True)[-1]) == html
