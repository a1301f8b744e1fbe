import json
import random

import pytest

from fuzz.tool_calls import SEEDS, check
from ipystream import Text, ToolCall
from ipystream.formats.markdown.tracker import REACH
from ipystream.model.options import Options
from ipystream.pipeline.tool_calls.stage import ToolCallDetector
from tests.support.chunks import in_pieces
from tests.support.shared import shared_rows
from tests.support.written_calls import detect

VALUE = {"city": "Évora", "days": 3}
ARGS = json.dumps(VALUE)
OBJECT = f'{{"name": "plan", "arguments": {ARGS}}}'
HERMES = f"<tool_call>\n{OBJECT}\n</tool_call>"
QWEN = "<function=plan>\n<parameter=city>\nÉvora\n</parameter>\n<parameter=days>\n3\n</parameter>\n"
QWEN += "</function>"


def invoke(prefix="", string="", number=""):
    return (
        f'<{prefix}invoke name="plan">\n'
        f'<{prefix}parameter name="city"{string}>Évora</{prefix}parameter>\n'
        f'<{prefix}parameter name="days"{number}>3</{prefix}parameter>\n</{prefix}invoke>'
    )


def keys_and_values(tag, after_name):
    call, key, value = map(tag.format, ("tool_call", "arg_key", "arg_value"))
    pairs = (f"<{key}>{k}</{key}>\n<{value}>{v}</{value}>\n" for k, v in VALUE.items())
    return f"<{call}>plan{after_name}\n{''.join(pairs)}</{call}>"


# What stands before the calls, one call, what stands between two, and what stands after them.
FORMS = {
    "hermes": ("", HERMES, "\n", ""),
    "hermes with no closer": ("", f"<tool_call>{OBJECT}", "\n", ""),
    "hermes with a fence": ("", f"<tool_call>\n```json\n{OBJECT}\n```\n</tool_call>", "\n", ""),
    "surplus bracket": ("", f"<tool_call>{OBJECT}}}</tool_call>", "", ""),
    "name last": ("", f'<tool_call>{{"arguments": {ARGS}, "name": "plan"}}</tool_call>', "", ""),
    "python's repr": ("", f"<tool_call>{ {'name': 'plan', 'args': VALUE} }</tool_call>", "", ""),
    "openai's form": (
        "<tool_calls>[",
        json.dumps({"type": "function", "function": {"name": "plan", "arguments": ARGS}}),
        ",",
        "]</tool_calls>",
    ),
    "mistral": ("[TOOL_CALLS] [", OBJECT[:-1] + ', "id": "a1B2c3D4e"}', ", ", "]"),
    "mistral 3.2": ("", f"[TOOL_CALLS]plan[CALL_ID]a1B2c3D4e[ARGS]{ARGS}", "", ""),
    "devstral": ("", f"[TOOL_CALLS]plan{ARGS}", "", ""),
    "llama 3": ("<|python_tag|>", OBJECT.replace("arguments", "parameters"), "; ", ""),
    "llama 3 built in": ("<|python_tag|>", 'plan.call(city="Évora", days=3)', "\n", ""),
    "llama 3 tag": ("", f"<function=plan>{ARGS}</function>", "", ""),
    "llama 4": ("<|python_start|>[", "plan(city='Évora', days=3)", ", ", "]<|python_end|>"),
    "granite": ("<|tool_call|>[", OBJECT, ",", "]"),
    "nemotron": ("<TOOLCALL>[", OBJECT, ", ", "]</TOOLCALL>"),
    "internlm": ("", f"<|action_start|><|plugin|>\n{OBJECT}<|action_end|>", "", ""),
    "apertus": ("<|tools_prefix|>[", f'{{"plan": {ARGS}}}', ", ", "]<|tools_suffix|>"),
    "cohere": (
        "<|START_ACTION|>[\n  ",
        f'{{"tool_call_id": "0", "tool_name": "plan", "parameters": {ARGS}}}',
        ",\n  ",
        "\n]<|END_ACTION|>",
    ),
    "qwen3-coder": ("", f"<tool_call>\n{QWEN}\n</tool_call>", "\n", ""),
    "qwen3-coder with no opener": ("", f"{QWEN}\n</tool_call>", "\n", ""),
    "qwen3-coder with no closers": ("", QWEN.replace("</parameter>\n", ""), "\n", ""),
    "claude": ("<function_calls>\n", invoke(), "\n", "\n</function_calls>"),
    "minimax": ("<minimax:tool_call>\n", invoke(), "\n", "\n</minimax:tool_call>"),
    "dsml": (
        "<｜DSML｜tool_calls>\n",
        invoke("｜DSML｜", ' string="true"', ' string="false"'),
        "\n",
        "\n</｜DSML｜tool_calls>",
    ),
    "dsml with spaces": ("", invoke("｜DSML｜ "), "\n", "\n</｜DSML｜ calls>"),
    "step 3": (
        "<｜tool_calls_begin｜>",
        f"<｜tool_call_begin｜>function<｜tool_sep｜>{invoke('steptml:')}<｜tool_call_end｜>",
        "",
        "<｜tool_calls_end｜>",
    ),
    "glm": (
        "",
        "<tool_call>plan<arg_key>city</arg_key>\n<arg_value>Évora</arg_value>"
        "<arg_key>days</arg_key><arg_value>3</arg_value>\n</tool_call>",
        "\n",
        "",
    ),
    "hunyuan 3 preview": (
        "<tool_calls>\n",
        keys_and_values("{}", "<tool_sep>"),
        "\n",
        "\n</tool_calls>",
    ),
    "hunyuan 3": (
        "<tool_calls:opensource>\n",
        keys_and_values("{}:opensource", "<tool_sep:opensource>"),
        "\n",
        "\n</tool_calls:opensource>",
    ),
    "longcat": ("", keys_and_values("longcat_{}", ""), "\n", ""),
    "longcat's json": ("", f"<longcat_tool_call>\n{OBJECT}\n</longcat_tool_call>", "\n", ""),
    "minicpm5": (
        "",
        '<function name="plan"><param name="city"><![CDATA[Évora]]></param>'
        "<param name='days'>3</param></function>",
        "\n",
        "",
    ),
    "deepseek v3": (
        "<｜tool▁calls▁begin｜>",
        f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>plan\n```json\n{ARGS}\n```<｜tool▁call▁end｜>",
        "\n",
        "<｜tool▁calls▁end｜>",
    ),
    "deepseek v3.1": (
        "",
        f"<｜tool▁call▁begin｜>plan<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
        "",
        "",
    ),
    "kimi k2": (
        "<|tool_calls_section_begin|>",
        f"<|tool_call_begin|>functions.plan:0<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>",
        "",
        "<|tool_calls_section_end|>",
    ),
    "kimi k3": (
        "<|open|>tools<|sep|>",
        '<|open|>call tool="plan" index="1"<|sep|>'
        '<|open|>argument key="city" type="string"<|sep|>Évora<|close|>argument<|sep|>'
        '<|open|>argument key="days" type="number"<|sep|>3<|close|>argument<|sep|>'
        "<|close|>call<|sep|>",
        "",
        "<|close|>tools<|sep|>",
    ),
    "gemma 4": ("", '<|tool_call>call:plan{city:<|"|>Évora<|"|>,days:3}<tool_call|>', "", ""),
}


def written(form, calls=1):
    before, call, between, after = FORMS[form]
    return before + between.join([call] * calls) + after


def parsed(detected):
    return [(name, json.loads(arguments)) for name, arguments in detected.calls]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("calls", [1, 2])
def test_each_syntax_gives_its_calls_at_any_chunking(form, calls):
    text = f"Let me see.\n{written(form, calls)}\n"
    whole = detect([text])

    assert (whole.text, whole.shown) == (text, "Let me see.\n")
    assert parsed(whole) == [("plan", VALUE)] * calls
    assert detect(text) == detect(in_pieces(text, 7)) == whole


@pytest.mark.parametrize("form", FORMS)
def test_a_call_that_is_cut_off_anywhere_loses_nothing(form):
    whole = written(form).replace("Évora", "Evora").replace("\\u00c9", "E")
    for end in range(len(whole)):
        got = detect([whole[:end]])
        seen = got.shown + "".join(map("".join, got.calls))

        assert got.text == whole[:end]
        assert all(word in seen for word in ("plan", "city", "Ev", "day") if word in got.text)


@pytest.mark.parametrize(
    "template",
    [
        "```xml\n{}\n```",
        "- Like so:\n  ~~~\n  {}\n  ~~~",
        "Write `{}` for it.",
        'Write "{}" for it.',
        "> {}",
        '{{"example": "{}"}}',
    ],
)
@pytest.mark.parametrize("form", ["hermes", "qwen3-coder", "devstral", "kimi k2"])
def test_a_quoted_call_stays_text(template, form):
    text = template.format(written(form).replace("\n", ""))

    assert detect(text) == detect([text]) == (text, text, [])


@pytest.mark.parametrize(
    "text",
    [
        "A <tool_call> tag opens it, and [TOOL_CALLS] or <function=name> would too.",
        "Put it in <tool_call>JSON</tool_call> tags.",
        f"For example:\n\n    <tool_call>{OBJECT}</tool_call>",
        f"<log>\n{HERMES}\n</log>",
        "<tool_call></tool_call>",
        f"<api>\n{written('minicpm5')}\n</api>",
        f'<?xml version="1.0"?>\n{written("minicpm5")}',
        "<tool_call>\n<name>plan</name>\n</tool_call>",
        '<tool_call>{"city": "Évora"}</tool_call>',
        '<tool_call>{"name": "plan", "city": "Évora"}</tool_call>',
        "<|python_tag|>import math\nprint(math.pi)",
        "<|python_tag|>plan(city=input())",
        "<|python_tag|>plan(city=" + "[" * 5000,
        OBJECT,
    ],
    ids=lambda text: text[:30],
)
def test_what_is_no_call_stays_text(text):
    assert detect(in_pieces(text, 3)) == detect([text]) == (text, text, [])


def test_a_call_after_a_quoted_one_counts():
    got = detect(f"```\n{HERMES}\n```\n{HERMES}\nDone.")

    assert (got.shown, len(got.calls)) == (f"```\n{HERMES}\n```\nDone.", 1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", 12),
        ("-0.5", -0.5),
        ("True", True),
        ("null", None),
        ('[1, {"a": 2}]', [1, {"a": 2}]),
        *((text, text) for text in ("", "007", "1.10", "NaN", "[draft] <b>", '  a\\b\n"c"\n')),
    ],
)
def test_a_value_with_no_stated_type_is_json_only_if_nothing_is_lost(text, value):
    got = detect(f"<function=f>\n<parameter=k>\n{text}\n</parameter>\n</function>")

    assert parsed(got) == [("f", {"k": value})]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("<![CDATA[a < b &amp;\n</param>]]>", "a < b &amp;\n</param>"),
        ("<![CDATA[12]]>", "12"),
        ("a &lt; b &copy;", "a < b &copy;"),
        ('["a"]', ["a"]),
    ],
)
def test_a_value_of_minicpm_is_escaped_as_in_xml(text, value):
    got = detect(f'<function name="f">\n<param name="k">{text}</param>\n</function>')

    assert (parsed(got), got.shown) == ([("f", {"k": value})], "")


def test_a_stated_type_is_believed():
    call = invoke("｜DSML｜", ' string="false"', ' string="true"').replace("Évora", "1.10")

    assert parsed(detect(call)) == [("plan", {"city": 1.1, "days": "3"})]


@pytest.mark.parametrize(
    ("body", "arguments", "shown"),
    [
        ('{"a": "</tool_call> }"}}', '{"a": "</tool_call> }"}', ""),
        ('{"a": [1', '{"a": [1\n', ""),
        ('{"a": "open}}', '{"a": "open}}', ""),
        ('{"a": 1}, "why": "x"}', '{"a": 1}', '"why": "x"}\n</tool_call>\n'),
    ],
)
def test_broken_json_does_not_swallow_what_follows(body, arguments, shown):
    got = detect(f'<tool_call>{{"name": "f", "arguments": {body}\n</tool_call>\nDone.')

    assert got.calls == [("f", arguments)]
    assert got.shown.lstrip(", ") == shown + "Done."


@pytest.mark.parametrize("form", ["hermes", "qwen3-coder", "dsml", "glm", "kimi k2", "gemma 4"])
def test_arguments_stream(form):
    start = written(form).replace("\\u00c9", "É").partition("Évora")[0]
    detector = ToolCallDetector(lambda: "1", Options())

    assert ToolCall("1", "plan") in detector.feed(start + "A long ")
    assert detector.feed("way off")[-1] == ToolCall("1", arguments="way off")


def test_only_a_possible_call_is_held():
    detector = ToolCallDetector(str, Options())

    assert (detector.feed("a [1] <b> <to"), detector.held) == ([Text("a [1] <b> ")], 3)
    assert (detector.feed("p>"), detector.held) == ([Text("<top>")], 0)


@pytest.mark.parametrize("unit", ["x", " ", "\n", "<tool_call>", '"', "`", "</", "{"])
@pytest.mark.parametrize(
    "start", ["`<tool_call>", "<tool_call>{", HERMES, "<function=f><parameter=k>["]
)
def test_what_is_read_again_does_not_grow_with_the_text(start, unit):
    detector, longest = ToolCallDetector(str, Options()), 0
    for piece in in_pieces(start + unit * (3 * REACH // len(unit)), 200):
        detector.feed(piece)
        longest = max(longest, len(detector._scanner.text))

    assert longest < REACH + 1000


def test_random_texts_lose_nothing_however_they_are_cut():
    rng = random.Random(8)
    for _ in range(300):
        words = [bytes([code]) for seed in rng.choices(SEEDS, k=2) for code in seed]
        for _ in range(rng.randrange(4)):
            words[rng.randrange(len(words))] = bytes([rng.randrange(32)])
        check(b"".join(words).replace(b"z", "ж".encode(), 1))


def test_real_answers_have_no_calls():
    for row in shared_rows("wide-answers.jsonl"):
        assert detect([row["text"]]).shown == row["text"]
