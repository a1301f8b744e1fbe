import html
import json
import random
import re
import sys

import pytest

from ipystream import Reasoning, ToolCall, ToolResult, redact
from ipystream.pipeline.chain import FilterChain
from ipystream.pipeline.redact import MASK, search
from tests.support.chunks import at_random, in_pieces, stream

# Made up, and put together here so that no scanner takes this file for a leak.
BODY = "Q7x9Zk2Lm4Np6Rs8Tv0Wy1Ab3Cd5Ef7Gh9Jk"
KEY = "sk-" + BODY
PREFIXES = "sk- sk-proj- sk-ant-api03- AIza ghp_ github_pat_ glpat- hf_ gsk_ xai- xoxb- sk_live_"
KEYS = [
    *(prefix + BODY for prefix in PREFIXES.split()),
    "AKIA" + BODY.upper()[:16],
    f"eyJ{BODY}.{BODY}.{BODY}",
    "\n".join(
        [
            "-----BEGIN RSA PRIVATE " + "KEY-----",
            BODY,
            BODY,
            "Zz==",
            "-----END RSA PRIVATE KEY-----",
        ]
    ),
]


def filtered(chunks, *expressions, **options):
    chain = FilterChain([redact(*expressions, **options)])
    return "".join(map(chain.feed, chunks)) + chain.flush()


def masked_at_once(text, expressions):
    """What `re` alone says should be left."""
    found = (match.span() for pattern in expressions for match in re.finditer(pattern, text))
    hidden = {place for span in found for place in range(*span)}
    marked = "".join("\0" if place in hidden else letter for place, letter in enumerate(text))
    return re.sub("\0+", MASK, marked)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_common_keys_are_masked(key, size):
    assert filtered(in_pieces(f"Use {key}, then go.", size)) == f"Use {MASK}, then go."


def test_a_bearer_token_is_masked_and_its_word_is_not():
    assert filtered(f"Bearer {BODY}\n") == f"Bearer {MASK}\n"


@pytest.mark.parametrize(
    "text",
    ["a risk-assessment-of-the-task-2024 sk-learn", "Bearer authentication", "ends in sk-", "é😀"],
)
def test_ordinary_text_is_left_alone(text):
    assert filtered(text) == text


def test_a_key_that_the_stream_stops_in_is_masked():
    assert filtered("Use " + KEY[:15]) == f"Use {MASK}"


def test_ordinary_text_is_held_for_a_word_at_most():
    text = "Ask the desk; she says 12 of these tasks are easy.\n" * 3
    redactor, released = redact(r"\S+@\S+", r"\d{3}-\d{4}", r"(?s)BEGIN.*?END"), ""
    for count, letter in enumerate(text, 1):
        released += redactor.feed(letter)
        assert count - len(released) <= len("easy.")


def test_text_flows_again_after_a_lazy_match():
    assert redact(r"(?s)<a>.*?</a>").feed("1 <a>x\ny</a> 2") == f"1 {MASK} 2"


def random_pattern(rng, depth=0):
    atoms = ["a", "b", "ab", ".", r"\w", r"\s", "[^a]", r"\b", r"\B", "^", "$", r"\Z", r"\1"]
    atoms += ["(?<=a)", "(?<!b )", r"(?<=\ba)", "(?<=a(?=b))", "(?(1)a|b)"]
    groups = ["({})", "(?:{}|{})", "(?={})", "(?!{})", "(?i:{})", "(?ms:{})"]
    repeats = ["", "", "", "*", "+", "?", "*?", "+?", "{2}", "{1,3}", "{2,}?"]
    if sys.version_info >= (3, 11):
        groups.append("(?>{})")
    pieces = []
    for _ in range(rng.randint(1, 3)):
        if depth < 2 and rng.random() < 0.3:
            inner = random_pattern(rng, depth + 1), random_pattern(rng, depth + 1)
            pieces.append(rng.choice(groups).format(*inner) + rng.choice(repeats))
        else:
            pieces.append(rng.choice(atoms) + rng.choice(repeats))
    return "".join(pieces)


@pytest.mark.parametrize("seed", range(3))
def test_any_patterns_mask_what_they_would_in_the_whole_text(seed):
    rng, tried = random.Random(seed), 0
    while tried < 100:
        try:
            expressions = [re.compile(random_pattern(rng)) for _ in range(rng.randint(1, 2))]
        except re.error:
            continue
        tried += 1
        for _ in range(6):
            text = "".join(rng.choices("aabbA \n", k=rng.randint(1, 10)))
            want = masked_at_once(text, expressions)
            for chunks in (text, at_random(text, tried, 4)):
                assert filtered(chunks, *expressions, keys=False) == want, (expressions, text)


def test_literals_are_exact_and_overlaps_leave_nothing():
    assert filtered("a p+s(s)word b", literals=["p+s(s)", "s)word"], mask="#") == "a # b"


@pytest.mark.parametrize(
    ("value", "pattern", "want"),
    [
        ({"card": 41111111, "n": 2}, r"1{7}", {"card": "#", "n": 2}),
        ({"a": "token=abc", "b": 1}, r"token=[^,]+", {"a": "#", "b": 1}),
        ({"a": "x", "b": [1, None]}, r"x.*", {"a": "#", "#": ["#", "#"]}),
        ({"city": "in Zürich 😀!"}, "Zürich 😀", {"city": "in #!"}),
        ({"a": 'say "a\\b" now'}, re.escape('"a\\b"'), {"a": "say # now"}),
        ({"a": "one\nname"}, r"\bname|n(?=n)", {"a": "one\n#"}),
        ([f"line\n{KEY}\n"], "unused", ["line\n#\n"]),
    ],
)
@pytest.mark.parametrize("size", [1, 5, 1000])
def test_json_stays_valid_and_its_escapes_hide_nothing(value, pattern, want, size):
    assert json.loads(filtered(in_pieces(json.dumps(value), size), pattern, mask="#")) == want


def test_a_link_is_not_taken_for_json():
    assert filtered("[Ada Lovelace](x)", "Ada Lovelace") == f"[{MASK}](x)"


def test_no_frame_holds_a_part_of_a_secret():
    arguments = json.dumps({"key": KEY})
    chunks = [
        *map(Reasoning, f"I have {KEY}."),
        *f"<think>Still {KEY}</think>It is `{KEY[:9]}\x1b[1m{KEY[9:]}`.",
        *(ToolCall(call_id, "login", letter) for letter in arguments for call_id in "ab"),
        ToolResult("a", {"echo": KEY}),
    ]
    frames, result = stream(chunks, filters=[redact()])

    assert not any(part in frame for frame in frames for part in ("sk-", BODY[:3], BODY[-3:]))
    assert [call.arguments for call in result.tool_calls] == [{"key": MASK}] * 2


@pytest.mark.parametrize(
    ("text", "literal", "want"),
    [
        (r'{"p": "a7\tZ9"}', r"a7\tZ9", '{"p": "#"}'),
        (r'{"p": "a7\\tZ9"}', r"a7\tZ9", '{"p": "#"}'),
        (r'["{\"p\": \"gr\\u00fcn\"}"]', "grün", r'["{\"p\": \"#\"}"]'),
        ('See:\n```json\n["gr\\u00FCn"]\n```', "grün", 'See:\n```json\n["#"]\n```'),
        ("a one\ntwo b", "one\r\ntwo", "a # b"),
        ("a one\r\ntwo b", "one\ntwo", "a # b"),
        (r'["one\r\ntwo"]', "one\ntwo", '["#"]'),
        ("> one  \n> two", "one\ntwo", "> #"),
        ("a onetwo b", "one\x1b[0m\x00two", "a # b"),
        ("a o\x7fn\u200be\x85\xadtwo b", "onetwo", "a # b"),
        (r"**a\*b\_c**", "a*b_c", "**#**"),
        ("<p>R&amp;&#68;&#x31;</p>", "R&D1", "<p>#</p>"),
        (r"<p>a\_&amp;</p>", r"a\_&", "<p>#</p>"),
        ("<p>one<![CDATA[two]]></p>", "onetwo", "<p>#<![CDATA[#]]></p>"),
        ('id,key\n1,"one""two"', 'one"two', 'id,key\n1,"#"'),
        ("**a one**two", "onetwo", "**a #**#"),
        ("12-_34_-56 12_34_56", "12-34-56", "#_#_# 12_34_56"),
    ],
)
def test_a_literal_is_masked_in_any_spelling_that_shows_as_it(text, literal, want):
    for size in (1, 3, 1000):
        assert filtered(in_pieces(text, size), literals=literal, mask="#") == want


def test_the_inside_of_a_json_escape_is_no_match():
    text = json.dumps(["it’s\nada@example.org, 1234"])

    assert json.loads(filtered(text, r"\d{4}", r"\w+@[\w.]+", mask="#")) == ["it’s\n#, #"]


@pytest.mark.parametrize("end", ["", "\\", "\\u00", "&#4", "\u200b"])
def test_a_secret_that_is_cut_off_inside_an_escape_is_masked(end):
    chain = FilterChain([redact(literals="pass_word")])

    assert chain.feed(f"Use pass_w{end}") + chain.flush(cut=True) == f"Use {MASK}{end}"


@pytest.mark.parametrize(
    "line",
    ["> {}", "> > {}  ", '    "{}\\n"', "b'{}\\r\\n' +", "# {}", 'pem.append("{}");', "{}<br>"],
)
@pytest.mark.parametrize(
    ("label", "headers"),
    [
        ("PRIVATE KEY", []),
        ("EC PRIVATE KEY", ["Proc-Type: 4,ENCRYPTED", "DEK-Usage: DES-EDE3-CBC,00FF00FF", ""]),
        ("PGP PRIVATE KEY BLOCK", ["Comment: made up", ""]),
    ],
)
def test_a_private_key_is_masked_in_any_layout(line, label, headers):
    lines = [f"-----BEGIN {label}-----", *headers, BODY, BODY, "Zz==", f"-----END {label}-----"]
    text = "\n".join(map(line.format, lines))

    assert filtered(in_pieces(f"{text}\nDone.", 7)) == f"{line.format(MASK)}\nDone."


def test_prose_about_private_keys_is_left_alone():
    text = "It starts with -----BEGIN PRIVATE KEY-----, then ..., and -----END PRIVATE KEY-----."

    assert filtered(text) == text


def in_markdown(letter):
    escaped = letter if letter.isalnum() else "\\" + letter if letter.isascii() else letter
    tagged = [f"<b>{escaped}</b>", f"[{escaped}](https://example.org)"]
    return [escaped] * 5 + tagged + [f"&#{ord(letter)};", escaped + "\x7f", escaped + "&shy;"]


def in_json(letter):
    return [json.dumps(letter)[1:-1], f"\\u{ord(letter):04x}"]


def in_xml(letter):
    return [html.escape(letter), f"&#x{ord(letter):x};", html.escape(letter) + "\x85"]


@pytest.mark.parametrize(
    ("template", "spellings", "format_name"),
    [
        ("It is {} now.", in_markdown, "auto"),
        ("| a |\n|---|\n| {} |\n", in_markdown, "auto"),
        ("<think>Say {}</think>No.", in_markdown, "auto"),
        ('{{"a": "{}"}}', in_json, "auto"),
        ('Here:\n{{"a": "{}"}}', in_json, "json"),
        ('```json\n{{"a": "{}"}}\n```', in_json, "json"),
        ("<r><v>{}</v></r>", in_xml, "xml"),
        ('Here: <r v="{}"/>', in_xml, "xml"),
    ],
)
def test_no_frame_shows_a_secret_however_it_is_spelt(template, spellings, format_name):
    def shown(frame):
        return re.sub("[\xad\x85]", "", html.unescape(re.sub("<[^>]*>", "", frame)))

    rng, would_show = random.Random(template), 0
    for seed in range(12):
        secret = "QZ" + "".join(rng.choices("abn7ü_*-/&", k=6)) + "XJ"
        text = template.format("".join(rng.choice(spellings(letter)) for letter in secret))
        hide = redact(literals=secret) if seed % 2 else redact(re.escape(secret))
        frames, result = stream(at_random(text, seed), format=format_name, filters=[hide])

        would_show += secret in shown(stream([text], format=format_name)[1].html)
        assert not any(re.search("[QZXJ]", shown(frame)) for frame in [*frames, result.html]), text
    assert would_show >= 6  # the rest looked like code, in which escapes stay as they are


def test_chunking_never_changes_what_is_masked():
    words = [*'ab_*\\&;<>[]() \n\r\x7f"{', "\\u0061", "&#97;", "<b>", "](", "<!--", "-->", "ab"]
    expressions = ["ab+a", r"\bb\b", r"(?<=ab)_", "(?m)^a.$"]
    rng = random.Random(3)
    for seed in range(300):
        text = "".join(rng.choices(words, k=14))
        want = filtered([text], *expressions, keys=False)
        for chunks in (text, at_random(text, seed, 5)):
            assert filtered(chunks, *expressions, keys=False) == want, text


def test_a_long_undecided_match_is_not_searched_again_for_each_chunk(monkeypatch):
    searched, find = [], search.settled_matches

    def counted(pattern, text, *arguments, **options):
        searched.append(len(text))
        return find(pattern, text, *arguments, **options)

    monkeypatch.setattr(search, "settled_matches", counted)

    assert filtered(in_pieces("sk-" + "a" * 100_000, 10)) == MASK
    assert sum(searched) < 20 * 100_000


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (["ok", "(hunter2"], {}, ValueError, "pattern 2 is not a regular expression"),
        ([None], {}, TypeError, "not NoneType"),
        ([re.compile(b"a")], {}, TypeError, "must be a str"),
        ([], {"literals": [None]}, TypeError, "literals"),
        ([], {"mask": '"'}, ValueError, "mask"),
    ],
)
def test_bad_arguments_are_named_but_not_quoted(arguments, options, error, message):
    with pytest.raises(error, match=message) as raised:
        redact(*arguments, **options)

    assert "hunter2" not in str(raised.value)
