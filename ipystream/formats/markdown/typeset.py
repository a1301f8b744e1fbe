"""One formula as HTML: MathML that shows at once, and TeX for where the MathML is stripped."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ipystream.formats.markdown import tex as tex_rules
from ipystream.model.markup import escape, remark
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from math_core import LatexToMathML

# math-core ends the process when its recursion fills the stack, and its time doubles with each
# bracket that is left open. Past these bounds, which no option may raise, MathJax takes over.
_DEEPEST = 24
_MOST_OPEN_BRACKETS = 8
_TAG = pattern(r"\\tag(\*?)\s*\{([^{}]*)\}")
_NUMBERED = pattern(r"(\\(?:begin|end)\{(?:equation|align|alignat|gather|multline))\}")
_BOX = '<menclose notation="box">'


def typeset(source: str, options: Options, display: bool, *, draft: bool) -> str:
    """A `draft` has no TeX beside its MathML, or the host would typeset it in every frame."""
    if len(source) > options.max_formula_chars:
        return escape(source) + remark("max_formula_chars", options)
    tex = tex_rules.tidy(source)
    depth, brackets = tex_rules.nesting(tex)
    if depth > options.max_depth:
        return escape(source) + remark("max_depth", options)
    is_safe = depth <= _DEEPEST and brackets <= _MOST_OPEN_BRACKETS
    mathml = _mathml(tex, display) if is_safe else ""
    html = f'<span class="ips-mathml" style="display:none">{mathml}</span>' if mathml else ""
    if not (mathml and draft):
        html += _for_mathjax(tex, display) or f'<code class="ips-tex">{escape(source)}</code>'
    return f'<span class="math{" ips-display" if display else ""}">{html}</span>'


def _for_mathjax(tex: str, display: bool) -> str:
    if not tex_rules.is_harmless(tex):
        return ""
    delimited = f"\\[{tex}\\]" if display else f"\\({tex}\\)"
    return f'<span class="ips-tex mathjax_process tex2jax_process">{escape(delimited)}</span>'


@lru_cache(maxsize=64)  # the open paragraph is drawn again in each frame
def _mathml(tex: str, display: bool) -> str:
    """Return the formula as MathML, or nothing where that would not be right."""
    converter = _converter()
    if converter is None or tex_rules.defines_macros(tex):  # they could nest past the check
        return ""
    from math_core import LatexError

    # Each formula stands alone, so every one would be given the number (1).
    tex = _NUMBERED.sub(r"\1*}", tex)
    tex = _TAG.sub(lambda tag: rf"\qquad\text{{{tag[2] if tag[1] else f'({tag[2]})'}}}", tex)
    try:
        mathml = converter.convert_with_local_state(tex, displaystyle=display)
    except (LatexError, UnicodeError):
        return ""
    # Chromium draws no enclosure. The style sheet can draw a box, but not a stroke.
    mathml = mathml.replace(_BOX, '<mrow class="ips-boxed">')
    is_right = "<menclose" not in mathml and "<a " not in mathml
    return mathml.replace("</menclose>", "</mrow>") if is_right else ""


@cache
def _converter() -> LatexToMathML | None:
    try:
        from math_core import LatexToMathML
    except ImportError:  # it has no wheel for JupyterLite
        return None
    return LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
