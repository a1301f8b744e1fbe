"""Tool calls written as text: no crash, no dependence on chunking, and nothing lost."""

from fuzz.support import pieces_of, text_of
from tests.support.written_calls import detect

# Control characters never reach the detector, so each stands for a word that matters to it.
WORDS = [
    *("<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "<|tool_call>call:f{"),
    *('{"name": "f", "arguments": {', '{"arguments": {}, "name": "g"}', '"k": "', '"}', "\n", "\n"),
    *("<function=f>", "</function>", "<parameter=k>", "</parameter>", "f<arg_key>k</arg_key>"),
    *("<arg_value>", "</arg_value>", '<invoke name="f">', '<parameter name="k">', "</invoke>"),
    *('<|"|>', "k:", "[f(k=1)]", "f[ARGS]{", "`", "\n```\n", "}", "]", ", ", "\\", " " * 199),
]
SEEDS = [b"\0\5\7z\x08\x1b\1z", b"\x0b\x0dz\x0e\x0c", b"\2\x18\7z\x08", b"\4\x16\x15z\x15\x1b"]
SEEDS += [b"\3\x17", b"\0\x0f\x10z\x11\1", b"\x12\x13z\x0e\x14", b"z\x1a\0\6\1"]


def check(data: bytes) -> None:
    text = text_of(data).translate(dict(enumerate(WORDS)))
    whole = detect([text])
    assert detect(pieces_of(text)) == whole
    assert detect(text) == whole
    assert whole.text == text
    if not whole.calls:
        assert whole.shown == text
    # A letter of no token is still to be seen, unless it was in an id or a Python comment.
    if not any(word in text for word in ('id"', "_ID]", '"type"', "#", "\\")):
        seen = whole.shown + "".join(name + arguments for name, arguments in whole.calls)
        assert ("ж" in seen) == ("ж" in text)
