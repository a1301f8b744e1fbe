"""One formula as HTML: MathML that shows at once, and TeX for where the MathML is stripped.

The host's MathJax typesets that TeX. It can link, style, load extensions and define macros for the
whole page, through commands that differ by version and host. So it is given only those listed here.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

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

_SYMBOL_COMMANDS = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu
    nu xi omicron pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega digamma
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega varGamma varDelta varTheta varLambda
    varXi varPi varSigma varUpsilon varPhi varPsi varOmega aleph beth gimel daleth ell hbar hslash
    imath jmath wp Re Im mho eth partial nabla infty prime backprime emptyset varnothing complement
    forall exists nexists neg lnot top bot angle measuredangle sphericalangle triangle triangledown
    square Box blacksquare blacktriangle blacktriangledown lozenge blacklozenge Diamond bigstar surd
    flat natural sharp clubsuit diamondsuit heartsuit spadesuit checkmark dag ddag S P yen degree
    therefore because dots ldots cdots vdots ddots dotsb dotsc dotsi dotsm dotso cdotp ldotp colon
"""
_OTHER_COMMANDS = """
    pm mp times div cdot centerdot ast star circ bullet oplus ominus otimes oslash odot bigcirc cap
    cup sqcap sqcup uplus vee wedge lor land setminus smallsetminus wr amalg dagger ddagger diamond
    triangleleft triangleright bigtriangleup bigtriangledown lhd rhd unlhd unrhd ltimes rtimes
    boxplus boxminus boxtimes boxdot veebar barwedge intercal dotplus circledast circledcirc

    lt gt le leq ge geq ne neq leqq geqq leqslant geqslant ll gg lll ggg lesssim gtrsim lessgtr
    nless ngtr nleq ngeq lneq gneq equiv sim simeq nsim backsim approx approxeq cong ncong asymp
    doteq triangleq coloneqq eqqcolon propto prec succ preceq succeq preccurlyeq succcurlyeq in ni
    notin subset supset subseteq supseteq subsetneq supsetneq nsubseteq nsupseteq Subset Supset
    sqsubset sqsupset sqsubseteq sqsupseteq mid nmid parallel nparallel perp models vdash dashv
    vDash Vdash nvdash nvDash smile frown bowtie Join trianglelefteq trianglerighteq not

    to gets mapsto longmapsto implies impliedby iff leftarrow rightarrow leftrightarrow Leftarrow
    Rightarrow Leftrightarrow longleftarrow longrightarrow longleftrightarrow Longleftarrow
    Longrightarrow Longleftrightarrow uparrow downarrow updownarrow Uparrow Downarrow Updownarrow
    nearrow searrow swarrow nwarrow hookleftarrow hookrightarrow leftharpoonup leftharpoondown
    rightharpoonup rightharpoondown rightleftharpoons leftrightharpoons leftrightarrows
    rightleftarrows rightrightarrows twoheadrightarrow rightarrowtail rightsquigarrow leadsto
    nleftarrow nrightarrow nLeftarrow nRightarrow nleftrightarrow nLeftrightarrow curvearrowleft
    curvearrowright circlearrowleft circlearrowright upharpoonright xleftarrow xrightarrow

    sum prod coprod int iint iiint iiiint oint bigcap bigcup bigsqcup biguplus bigvee bigwedge
    bigodot bigoplus bigotimes limits nolimits arccos arcsin arctan arg cos cosh cot coth csc deg
    det dim exp gcd hom inf ker lg lim liminf limsup varinjlim varprojlim ln log max min Pr sec sin
    sinh sup tan tanh mod bmod pmod pod operatorname mathop mathbin mathrel mathord mathopen
    mathclose mathpunct mathinner

    frac dfrac tfrac cfrac binom dbinom tbinom over atop choose sqrt overset underset stackrel
    substack sideset hat widehat tilde widetilde bar overline underline vec dot ddot dddot acute
    grave breve check mathring overbrace underbrace overleftarrow overrightarrow overleftrightarrow
    underleftarrow underrightarrow boxed fbox cancel bcancel xcancel cancelto ce pu

    left right middle big Big bigg Bigg bigl bigr bigm Bigl Bigr Bigm biggl biggr Biggl Biggr langle
    rangle lceil rceil lfloor rfloor lbrace rbrace lbrack rbrack vert Vert lvert rvert lVert rVert
    backslash ulcorner urcorner bra ket braket

    text textbf textit textrm textsf texttt textnormal textup mbox hbox mathbb mathbf mathcal
    mathfrak mathit mathnormal mathrm mathscr mathsf mathtt boldsymbol bm pmb Bbb bf cal it rm sf tt
    displaystyle textstyle scriptstyle scriptscriptstyle small large Large quad qquad space enspace
    thinspace hspace phantom hphantom vphantom mathstrut strut begin end hline hdashline cr newline
    tag notag nonumber LaTeX TeX
"""
_SYMBOLS = frozenset(_SYMBOL_COMMANDS.split()) | frozenset("\\{}|,;:!>%$&#_ \t\n")
_HARMLESS = _SYMBOLS | frozenset(_OTHER_COMMANDS.split())
_TOKEN = pattern(r"\\([A-Za-z]+|[\s\S]|\Z)|\S")
# Colour is styling, and a label is an anchor in the page.
_DECORATION = pattern(r"(\\\\)|\\(?:(?:text)?color|label)\s*\{[^{}]*\}")
_PERCENT = pattern(r"(\\[\s\S])|%")
_MACRO = pattern(r"\\(?:[a-z]*command|[gex]?def|let|Declare[A-Za-z]*)(?![A-Za-z])")
# Far enough to cover or push aside the text around the formula.
_WIDE_SPACE = pattern(r"\\hspace(?!\s*\{\s*\d?\.?\d+\s*(?:pt|mm)\}|\s*\{\s*\d?(?:\.\d+)?\s*\w\w\})")
# Opening brackets, and the commands that stand for some.
_LEFT = pattern(
    r"\\(?:\{|l(?:angle|ceil|floor|brace|brack|[vV]ert)|[ul]lcorner|[bB]igg?l|mathopen"
    r"|pmod|pod|bra|ket|braket)"
)
_RIGHT = pattern(r"[)\]]|\\(?:\}|r(?:angle|ceil|floor|brace|brack|[vV]ert))")
_SIZED = pattern(r"\\[bB]igg?([lr])\s*(?:\\[A-Za-z]+|\\?[^{}])")  # its side is in its name
_TAKES_TWO = pattern(r"\\(?:.?frac|.?binom|\w+set|stackrel|cancelto)")
# Each of these may hide a level that arguments do not show.
_HIDDEN_LEVEL = pattern(
    r"""
      \\(?:sqrt|x[a-z]+arrow|cfrac)\s*\[                                # an optional argument
    | \\(?:[a-z]+style|bf|cal|it|rm|sf|tt|small|[lL]arge|over|atop|choose)(?![A-Za-z])  # a switch
    | [_^]\s*(?=\\[A-Za-z])                                 # a script that may take scripts itself
    """,
    flags=re.VERBOSE,
)
_MOST_ARGUMENTS = 6
_GROUPS = {"{": "}", "\\left": "\\right", "\\begin": "\\end"}


def typeset(source: str, options: Options, display: bool, *, draft: bool) -> str:
    """A `draft` has no TeX beside its MathML, or the host would typeset it in every frame."""
    if len(source) > options.max_formula_chars:
        return escape(source) + remark("max_formula_chars", options)
    tex = tidy(source)
    depth, brackets = nesting(tex)
    if depth > options.max_depth:
        return escape(source) + remark("max_depth", options)
    is_safe = depth <= _DEEPEST and brackets <= _MOST_OPEN_BRACKETS
    mathml = _mathml(tex, display) if is_safe else ""
    html = f'<span class="ips-mathml" style="display:none">{mathml}</span>' if mathml else ""
    if not (mathml and draft):
        html += _for_mathjax(tex, display) or f'<code class="ips-tex">{escape(source)}</code>'
    return f'<span class="math{" ips-display" if display else ""}">{html}</span>'


def _for_mathjax(tex: str, display: bool) -> str:
    if not is_harmless(tex):
        return ""
    delimited = f"\\[{tex}\\]" if display else f"\\({tex}\\)"
    return f'<span class="ips-tex mathjax_process tex2jax_process">{escape(delimited)}</span>'


@lru_cache(maxsize=64)  # the open paragraph is drawn again in each frame
def _mathml(tex: str, display: bool) -> str:
    """Return the formula as MathML, or nothing where that would not be right."""
    converter = _converter()
    if converter is None or defines_macros(tex):  # they could nest past the check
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


def tidy(tex: str) -> str:
    """Return the formula that the model meant."""
    tex = _DECORATION.sub(lambda found: found[1] or " ", tex)
    # It would start a comment, and "50% of" is never meant as one.
    tex = _PERCENT.sub(lambda found: found[1] or "\\%", tex).strip()
    if (len(tex) - len(tex.rstrip("\\"))) % 2:  # a last "\ " has lost its space
        tex += " "
    if "\\\\" in tex and "\\begin" not in tex and "\\substack" not in tex:
        environment = "aligned" if "&" in tex else "gathered"  # or the lines would run together
        return f"\\begin{{{environment}}}{tex}\\end{{{environment}}}"
    return tex


def is_harmless(tex: str) -> bool:
    """Say whether MathJax can do nothing with `tex` but typeset it between its delimiters."""
    braces = 0
    for token in _TOKEN.finditer(tex):
        braces += (token[0] == "{") - (token[0] == "}")
        if braces < 0 or (token[1] is not None and token[1] not in _HARMLESS):
            return False
    return not braces and not _WIDE_SPACE.search(tex)


def defines_macros(tex: str) -> bool:
    return _MACRO.search(tex) is not None


class FormulaDepth(NamedTuple):
    """Upper bounds on how deep a formula nests, and on how many brackets are open at once."""

    depth: int
    brackets: int


@dataclass
class _Level:
    """A group that waits for its closer, or a command that waits for its arguments."""

    closer: str = ""
    arguments: int = 0
    brackets: int = 0


def nesting(tex: str) -> FormulaDepth:
    """Follow arguments as well as braces, since `\\sqrt\\sqrt x` nests too."""
    levels = [_Level(closer="the end")]
    deepest = brackets = most_brackets = 0
    for found in _TOKEN.finditer(_SIZED.sub(lambda sized: "()"[sized[1] == "r"], tex)):
        token, level = found[0], levels[-1]
        is_unknown = found[1] is not None and found[1] not in _HARMLESS
        if is_unknown or _LEFT.fullmatch(token) or unicodedata.category(token[0]) == "Ps":
            opened = token != "{"
            next(outer for outer in reversed(levels) if outer.closer).brackets += opened
            brackets += opened
        elif level.brackets and _RIGHT.fullmatch(token):
            level.brackets -= 1
            brackets -= 1
        brackets -= _step(levels, token, _MOST_ARGUMENTS if is_unknown else _arguments(token))
        deepest, most_brackets = max(deepest, len(levels) - 1), max(most_brackets, brackets)
    return FormulaDepth(deepest + len(_HIDDEN_LEVEL.findall(tex)), most_brackets)


def _step(levels: list[_Level], token: str, arguments: int) -> int:
    """Follow one token. Return how many open brackets went with a group that it closed."""
    if token in _GROUPS:
        levels.append(_Level(closer=_GROUPS[token]))
        return 0
    ended = 0
    if token in _GROUPS.values():
        while levels[-1].arguments:
            levels.pop()
    if token == levels[-1].closer:
        ended = levels.pop().brackets
    if arguments:
        levels.append(_Level(arguments=arguments))
        return ended
    while levels[-1].arguments == 1:
        levels.pop()
    levels[-1].arguments -= levels[-1].arguments > 0
    return ended


def _arguments(token: str) -> int:
    """Return at least the number of arguments that a token takes."""
    if not token.startswith("\\"):
        return int(token in "^_")
    if token[1:] in _SYMBOLS or _RIGHT.fullmatch(token):
        return 0
    return 2 if _TAKES_TWO.fullmatch(token) else 1
