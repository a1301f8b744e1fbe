import sys

import pytest

from ipystream.formats.markdown import typeset
from tests.support.markdown import finished, unfinished


def test_a_formula_is_hidden_mathml_and_tex_for_an_untrusted_notebook():
    assert finished("$x<1$") == (
        '<p><span class="math"><span class="ips-mathml" style="display:none">'
        "<math><mi>x</mi><mo>&lt;</mo><mn>1</mn></math></span>"
        '<span class="ips-tex mathjax_process tex2jax_process">\\(x&lt;1\\)</span></span></p>'
    )


def test_an_open_paragraph_gives_mathjax_nothing_to_redo():
    html = unfinished("$x$ and")
    assert "<math>" in html
    assert "mathjax_process" not in html


@pytest.mark.parametrize(
    "tex",
    [
        *(rf"\{name}{{a}}{{b}}" for name in ("href", "class", "cssId", "style", "mmlToken")),
        *(rf"\{name}\a{{b}}" for name in ("def", "let", "newcommand", "DeclareMathOperator")),
        *(r"\require{html}", r"\unicode[a]{65}", r"\bbox[red]{a}", r"\color[rgb]{1,0,0}a"),
        *(r"a\) b \(c", r"a\] b", r"a} {b", r"\hspace{-99em}a", r"\text{$\href{a}{b}$}"),
    ],
)
def test_tex_that_could_do_harm_is_kept_from_mathjax(tex):
    html = finished(f"$${tex}$$")
    assert "mathjax_process" not in html
    assert f'<code class="ips-tex">{tex}</code>' in html


def test_colour_is_left_out():
    assert finished(r"$\color{red;position:fixed}x$") == finished("$x$")


@pytest.mark.parametrize("tex", [r"\ce{H2O}", r"\cancel{x}", "(" * 9 + "x"])
def test_mathjax_takes_what_mathml_would_not_show_right(tex):
    html = finished(f"$${tex}$$")
    assert "<math" not in html
    assert f'tex2jax_process">\\[{tex}\\]<' in html


@pytest.mark.parametrize(
    ("tex", "part"),
    [
        (r"\boxed{x}", '<mrow class="ips-boxed"><mi>x</mi></mrow>'),
        (r"x \tag{3}", "<mtext>(3)</mtext>"),
        (r"a \\ b", "</mtr><mtr>"),
        (r"\begin{aligned}a &= b\end{aligned}", "text-align:right"),
        (r"\sin(\theta)" * 20, "<mi>θ</mi>"),
    ],
)
def test_mathml(tex, part):
    assert part in finished(f"$${tex}$$")


def test_no_equation_number_is_invented():
    assert "(1)" not in finished(r"\begin{equation}x\end{equation}")


def test_without_math_core_a_formula_is_tex(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_core", None)
    monkeypatch.setattr(typeset, "_converter", typeset._converter.__wrapped__)
    monkeypatch.setattr(typeset, "_mathml", typeset._mathml.__wrapped__)
    html = unfinished("$x$ and")
    assert "<math" not in html
    assert 'tex2jax_process">\\(x\\)<' in html
