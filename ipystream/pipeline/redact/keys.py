"""The shapes of the keys that `redact` masks by default."""

import re

_BASE64 = "[A-Za-z0-9+/=]"
_PEM_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# Headers, quote marks or the code around a string literal may stand between the lines of a key.
# The more of that there is, the longer a line must be, so that prose about keys is left alone.
_PEM_PUNCTUATION = r"""(?:[\s>"',]|\\[nr]){0,40}"""
_PEM_ANY_TEXT = r"(?:(?!-----)[\s\S]){0,160}?"
_PEM_LINE = f"{_PEM_PUNCTUATION}{_BASE64}{{16,}}|{_PEM_ANY_TEXT}{_BASE64}{{32,}}"

_SHAPES = (
    r"(?<![A-Za-z0-9])sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"sk-(?:[A-Za-z0-9]{20}|(?:proj-|ant-api|or-v1-)[\w-]{30})[\w-]*",  # the same, after a letter
    r"AIza[\w-]{30,}",  # Google
    r"(?:AKIA|ASIA)[A-Z0-9]{16,}",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",  # GitHub, GitLab
    r"(?:hf_|gsk_|r8_|npm_|xai-|pplx-)[A-Za-z0-9]{20,}",  # Hugging Face, Groq and others
    r"(?:nvapi-|pypi-AgE|lsv2_(?:pt|sk)_)[\w-]{20,}",  # NVIDIA, PyPI, LangSmith
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",  # Slack
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON web tokens
    r"(?<=[Bb]earer )[\w.~+/-]{20,}=*",
    f"-----BEGIN {_PEM_LABEL}(?:{_PEM_LINE})+(?:{_PEM_ANY_TEXT}-----END {_PEM_LABEL})?",
)
KEYS = re.compile("|".join(_SHAPES), re.ASCII)

_SHORTEST_CUT_KEY = 12


def is_cut_key(text: str) -> bool:
    """Say whether the start of a key, too short to match, is long enough to matter."""
    is_one_word = len(text) >= _SHORTEST_CUT_KEY and re.fullmatch(r"[\w.-]*", text)
    return bool(is_one_word and re.search(r"\d", text))
