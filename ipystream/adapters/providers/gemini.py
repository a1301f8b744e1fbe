"""Gemini's `generate_content`. Google's ADK passes its parts and sources on as they are.

Fields are in snake case from the SDK, and in camel case on the wire.
"""

from __future__ import annotations

import json
import re
from itertools import takewhile
from typing import Any

from ipystream.adapters.content import read_file, readable, source_of
from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import get, has, integer, items, plain, present, string, word
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import total

_CODE = "code_execution"
_COUNTS = ("prompt", "tool_use_prompt", "candidates", "thoughts", "cached_content", "total")
_STEP = r"""\[(\d{1,9})\]|\[['"](.*?)['"]\]|\.([^.\[]+)"""


class _Content:
    """The response so far."""

    def __init__(self) -> None:
        self.parts: list[dict[str, Any]] = []
        self.sources: list[tuple[str, str, str]] = []
        self.writer: _PathWriter | None = None
        self.arguments: list[str] = []
        self.searches: dict[str, None] = {}  # in order, with no repeats
        self.will_continue = False
        """The SDK goes on with a long answer in a further response, under an id of its own."""

    def add(self, part: object) -> None:
        """Join text to the text before it. A part with a signature must go back as it came."""
        new = for_history(part)
        if not isinstance(new, dict):
            return
        new = {name: value for name, value in new.items() if value is not None}
        if not _is_text(new):
            self.parts.append(new)
        elif new["text"]:
            last = self.parts[-1] if self.parts else {}
            if not (_is_text(last) and last.get("thought") == new.get("thought")):
                self.parts.append({})
            merge(self.parts[-1], new)


def matches(chunk: object) -> bool:
    if any(
        has(get(candidate, "content"), "parts") or enum_word(candidate, "finish_reason")
        for candidate in items(chunk, "candidates")
    ):
        return True
    if has(chunk, "author") or has(chunk, "content"):  # an event of ADK has the same metadata
        return False
    marks = ("candidates", "usage_metadata", "model_version", "response_id")
    return (
        any(has(chunk, name) for name in ("usageMetadata", "promptFeedback", "prompt_feedback"))
        or sum(field(chunk, name) is not None for name in marks) > 1
    )


def read(chunk: object, state: ResponseState) -> None:
    if state.finished:
        _read_automatic_results(chunk, state)
    is_continued = state.memo(_Content).will_continue and not state.finished
    state.enter(__name__, "" if is_continued else string(field(chunk, "response_id")))
    state.model(string(field(chunk, "model_version")))
    reason = explanation = ""
    if (feedback := field(chunk, "prompt_feedback")) and enum_word(feedback, "block_reason"):
        reason, explanation = "content_filter", string(field(feedback, "block_reason_message"))
    for candidate in items(chunk, "candidates"):
        if state.is_first_choice(integer(candidate, "index")):
            read_logprobs(field(candidate, "logprobs_result"), state)
            for part in items(candidate, "content", "parts"):
                read_part(part, state)
            read_sources(candidate, state)
            state.memo(_Content).will_continue |= bool(field(candidate, "continuation_token"))
            reason = enum_word(candidate, "finish_reason") or reason
            if reason not in ("", "STOP"):
                explanation = string(field(candidate, "finish_message"))
    read_usage(chunk, state)
    if explanation:
        state.notice(explanation, "warning")
    if reason == "CONTINUATION":
        state.paused = reason
    elif reason:
        finish(reason, state)


def _read_automatic_results(chunk: object, state: ResponseState) -> None:
    """The SDK may run the functions itself. Its next chunks then carry what they returned."""
    history = items(chunk, "automatic_function_calling_history")
    last = history[-1] if history else None
    responses = filter(None, (get(part, "function_response") for part in items(last, "parts")))
    keys = [string(each, "id") or string(each, "name") for each in responses]
    if any(map(state.stream.ledger.awaits, keys)):
        for part in items(last, "parts"):
            read_response(part, state)
        state.stream.add_history(__name__, [for_history(last)])


def for_history(value: object) -> Any:
    """Return a part or a message as `Result.messages` holds it."""
    return plain(value, exclude_none=True)


def read_part(part: object, state: ResponseState) -> None:
    if present(part) == {"text"}:  # nearly every part is only this
        state.text(text := string(part, "text"))
        state.memo(_Content).add({"text": text})
        return
    is_thought, is_continued = bool(get(part, "thought")), bool(state.memo(_Content).writer)
    text = string(part, "text") or string(field(part, "audio_transcription"), "text")
    (state.reasoning if is_thought else state.text)(text)
    if (call := field(part, "function_call")) is not None:
        _read_call(call, state)
    elif file := field(part, "inline_data") or field(part, "file_data"):
        if not is_thought:  # a draft of the image that follows
            media_type, url = string(field(file, "mime_type")), string(field(file, "file_uri"))
            read_file(get(file, "data"), media_type, state, url)
    elif not text:
        _read_hosted(part, state)
        read_response(part, state)
    if not is_continued and state.stream.keeps_history:
        state.memo(_Content).add(part)
    if call is not None:
        _join_arguments(state)


def read_response(part: object, state: ResponseState) -> None:
    """Read what a function returned, if the part holds that."""
    if (response := field(part, "function_response")) is not None:
        value = get(response, "response")
        key = string(response, "id") or string(response, "name")
        names = list(value) if isinstance(value, dict) else []
        # The SDKs wrap what a function returns or raises in one of these.
        is_wrapped = names in (["result"], ["output"], ["error"])
        state.result(key, get(value, *names) if is_wrapped else value, is_error=names == ["error"])


def read_sources(holder: object, state: ResponseState) -> None:
    """Read the grounding and the citations of a candidate."""
    if grounding := field(holder, "grounding_metadata"):
        _read_grounding(grounding, state)
    if recited := field(holder, "citation_metadata"):
        for each in items(recited, "citations") or items(field(recited, "citation_sources")):
            end = characters(state.positions.text(), integer(field(each, "end_index")))
            state.cite(*source_of(each), end=end)
    for each in items(field(holder, "url_context_metadata", "url_metadata")):
        url = string(field(each, "retrieved_url"))
        was_read = word(field(each, "url_retrieval_status")).endswith("SUCCESS")
        state.cite(url, "" if was_read else f"Could not be read: {url}")


def read_usage(holder: object, state: ResponseState) -> None:
    if not (usage := field(holder, "usage_metadata")):
        return
    prompt, tools, answer, thought, cached, everything = (
        integer(field(usage, f"{name}_token_count")) for name in _COUNTS
    )
    # Gemini counts thoughts apart from the answer, but ADK's `LiteLlm` counts them in both.
    has_thoughts = everything == total(prompt, tools, answer) and (answer or 0) >= (thought or 0)
    written = answer if has_thoughts else total(answer, thought)
    state.usage(total(prompt, tools), written, thought, cached)


def finish(reason: str, state: ResponseState) -> None:
    content = state.memo(_Content)
    if content.searches and not state.finished:  # any sooner, the notice would split the text
        state.notice(f"Searched for: {'; '.join(content.searches)}")
    state.history(*([{"role": "model", "parts": joined(content.parts)}] if content.parts else []))
    state.finish(reason)


def characters(text: str, size: int | None) -> int | None:
    """Turn a position in bytes of UTF-8, as Gemini counts, into one in characters."""
    return size and len(text.encode(errors="replace")[:size].decode(errors="ignore"))


def enum_word(node: object, name: str) -> str:
    value = word(field(node, name))
    return "" if value.endswith("UNSPECIFIED") else value


def _is_text(part: dict[str, Any]) -> bool:
    return isinstance(part.get("text"), str | list) and part.keys() <= {"text", "thought"}


def _read_hosted(part: object, state: ResponseState) -> None:
    if code := string(field(part, "executable_code"), "code"):
        state.call(None, "", _CODE, {"code": code}, hosted=True)
    elif result := field(part, "code_execution_result"):
        outcome = enum_word(result, "outcome").removeprefix("OUTCOME_").replace("_", " ").lower()
        failure = "" if outcome in ("", "ok") else f"{outcome.capitalize()}\n"
        state.result(_CODE, failure + string(result, "output"), is_error=bool(failure))
    elif call := field(part, "tool_call"):
        name, arguments = _tool_name(call), get(call, "args") or {}
        state.unlist(state.call(None, string(call, "id"), name, arguments, hosted=True))
    elif response := field(part, "tool_response"):
        key = string(response, "id") or _tool_name(response)
        state.result(key, readable(get(response, "response")) or "completed")


def _tool_name(call: object) -> str:
    return string(field(call, "tool_name")) or enum_word(call, "tool_type").lower() or "tool"


def _read_call(call: object, state: ResponseState) -> None:
    call_id, name = string(call, "id"), string(call, "name")
    pieces, continues = items(field(call, "partial_args")), field(call, "will_continue")
    state.resume()
    content = state.memo(_Content)
    if not (pieces or continues or content.writer):
        state.call(None, call_id, name, get(call, "args") or ({} if name else ""), whole=True)
        return
    writer = content.writer or _PathWriter()
    text = "".join(writer.write(string(field(each, "json_path")), _value(each)) for each in pieces)
    text += "" if continues else writer.close()
    content.writer = writer if continues else None
    content.arguments.append(text)
    state.call(None, call_id, name, text)


def _join_arguments(state: ResponseState) -> None:
    """Once a call that came in pieces is whole, put its arguments in the part that began it."""
    content = state.memo(_Content)
    if content.writer or not content.arguments:
        return
    text, content.arguments = "".join(content.arguments), []
    call: Any = field(content.parts[-1], "function_call") if content.parts else None
    try:
        whole = {name: call[name] for name in ("id", "name") if name in call}
        call.clear()
        call.update(whole, args=json.loads(text))
    except (AttributeError, TypeError, ValueError, RecursionError):
        state.stream.rule_out_history("the arguments of a tool call are not JSON")


def _value(piece: object) -> object:
    values = (field(piece, f"{kind}_value") for kind in ("string", "number", "bool"))
    value = next((value for value in values if isinstance(value, str | int | float)), None)
    # The SDK turns every number into a float.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _read_grounding(grounding: object, state: ResponseState) -> None:
    sources = state.memo(_Content).sources
    new = [_source(chunk) for chunk in items(field(grounding, "grounding_chunks"))]
    # The indexes count through all of a stream's sources, whether it repeats them or not.
    sources += new[len(sources) :] if new[: len(sources)] == sources else new
    for kind in ("web_search", "image_search", "retrieval"):
        queries = items(field(grounding, f"{kind}_queries"))
        state.memo(_Content).searches.update(dict.fromkeys(filter(None, map(string, queries))))
    for support in items(field(grounding, "grounding_supports")):
        text = state.positions.text()
        end = characters(text, integer(field(support, "segment", "end_index")))
        passage = string(support, "segment", "text")
        if not text.endswith(passage, 0, end):  # it is counted from the start of a later part
            end = text.find(passage) + len(passage) if passage in text else None
        for index in items(field(support, "grounding_chunk_indices")):
            if type(index) is int and 0 <= index < len(sources):
                state.cite(*sources[index], end=end)
    for source in new:
        state.cite(*source)


def _source(chunk: object) -> tuple[str, str, str]:
    kinds = (field(chunk, kind) for kind in ("web", "retrieved_context", "maps", "image"))
    source = next(filter(None, kinds), None)
    url, title = source_of(source)
    return url or string(field(source, "source_uri")), title, string(source, "text")


class _PathWriter:
    """Turns values that arrive by path, such as `$.stops[0].city`, into a stream of JSON text.

    Values must come in document order. A string may come in pieces under one path.
    """

    def __init__(self) -> None:
        self._path: list[str | int] = []
        self._in_string = False

    def write(self, json_path: str, value: object) -> str:
        steps = re.findall(_STEP, json_path)
        path = [int(place) if place else quoted or name for place, quoted, name in steps] or [""]
        is_string = isinstance(value, str)
        text = json.dumps(value, ensure_ascii=False)
        if is_string and self._in_string and path == self._path:
            return text[1:-1]
        pairs = zip(self._path[:-1], path[:-1], strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        pieces = [self._leave(shared + 1)]
        for depth, step in enumerate(path[shared:], shared):
            is_sibling = depth == shared and self._path
            pieces.append(", " if is_sibling else "[" if isinstance(step, int) else "{")
            if isinstance(step, str):
                pieces.append(json.dumps(step, ensure_ascii=False) + ": ")
        self._path, self._in_string = path, is_string
        return "".join(pieces) + (text[:-1] if is_string else text)

    def close(self) -> str:
        return self._leave(0) or "{}"

    def _leave(self, depth: int) -> str:
        """Return the text that closes everything from `depth` down."""
        closers = ("]" if isinstance(step, int) else "}" for step in reversed(self._path[depth:]))
        return ('"' if self._in_string else "") + "".join(closers)
