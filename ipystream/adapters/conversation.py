"""The messages of a conversation, in any provider's form or LangChain's.

An assistant's message is read by the adapters that read finished responses. Any other becomes a
`Turn`, apart from the results of tools in it, which join their calls.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ipystream.adapters import adapter_of, content
from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.fields import (
    class_names,
    either_case,
    fields_of,
    first_string,
    get,
    has,
    items,
    plain,
    present,
    string,
)
from ipystream.adapters.frameworks import langchain
from ipystream.adapters.providers import anthropic, gemini, openai_chat, openai_responses
from ipystream.adapters.response import ResponseState, StreamState
from ipystream.model.events import Image, Notice, Turn
from ipystream.model.markup import image_type
from ipystream.model.values import as_text

_ROLES = {
    **{role: role for role in ("user", "assistant", "system", "developer", "tool")},
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "chat")
_LANGCHAIN_EXTRAS = ("reasoning_content", "refusal")
_BODIES = ("content", "parts", "tool_calls", "function_call", "refusal", "thinking", "images")
_TEXTS = ("text", "input_text", "output_text")
_FILES = ("image", "audio", "video", "file", "document", "media", "text-plain")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "compaction", "fallback", "container_upload")
_PLAIN_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# Blocks that may rightly show nothing, such as thoughts that are encrypted.
_MAY_BE_BLANK = (*_TEXTS, "thinking", "redacted_thinking", "reasoning", "refusal")
_LISTED_CALLS = ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call")
_BLANK_PARTS = {"text", "thought", "thought_signature", "thoughtSignature", "inline_data"}
_FILE_NAMES = ("filename", "title", "display_name", "file_uri", "file_url", "file_id")
_LONGEST_PATH = 200
_EMPTY = "An empty message"


class _OllamaMessage(dict[str, Any]):
    """The message that Ollama's pieces add up to."""


def as_message(chunk: Any) -> Any:
    """Return the chunk as a message, or `None` if it is none."""
    if isinstance(chunk, tuple | list):  # LangChain's shorthand, such as ("human", "Hello")
        is_pair = len(chunk) == 2 and string(chunk[0]) in _ROLES
        return {"role": chunk[0], "content": chunk[1]} if is_pair else None
    fields = fields_of(chunk)
    if fields.keys().isdisjoint(("role", "type", "parts")):  # most chunks of a stream
        return None
    kind = string(fields, "type")
    if kind == "constructor" and "lc" in fields:  # from LangChain's `dumpd`
        inner: Any = fields.get("kwargs")  # a history may hold the sum of a stream's chunks
        return as_message(
            {**inner, "type": langchain.kind_of(inner)} if has(inner, "type") else inner
        )
    if langchain.kind_of(fields) in _LANGCHAIN_TYPES:
        if has(fields.get("data"), "content"):  # from LangChain's `messages_to_dict`
            return {"type": kind, **plain(fields["data"])}
        is_streamed = kind in ("AIMessageChunk", "ChatMessageChunk")
        return chunk if "content" in fields and not is_streamed else None
    has_body = any(name in fields for name in _BODIES)
    is_from_gemini = items(fields, "parts") and fields.keys() <= {"role", "parts"}
    is_message = (string(fields, "role") and has_body) or is_from_gemini or _is_item(fields)
    is_delta = type(chunk).__name__.endswith("Delta")  # some servers put the role in each
    return chunk if is_message and not is_delta and adapter_of(chunk) is None else None


def role_of(message: object) -> str:
    kind = langchain.kind_of(message)
    role = string(message, "role").strip() or (kind if kind in _ROLES else "")
    if not role and has(message, "parts"):  # Gemini's default
        return "user"
    role = _ROLES.get(role.lower(), role)
    return role or ("tool" if openai_responses.is_output(message) else "assistant")


def continues(message: object, state: ResponseState) -> bool:
    """Say whether the message belongs to a turn that is still open."""
    role = role_of(message)
    if _may_be_piece(message):
        return role == "assistant" and state.adapter == __name__ and bool(state.paused)
    return role == "tool" and any(each.is_open for each in state.stream.active)


def read(message: object, state: ResponseState) -> None:
    if type(message) is dict:
        message = {name: _from_data_frame(value) for name, value in message.items()}
    role, is_new_turn = role_of(message), not continues(message, state)
    is_result = role == "tool" and not has(message, "parts")
    turn = Turn(role, string(message, "name") if has(message, "content") and not is_result else "")
    if is_new_turn:
        state.emit(turn)
    if role == "assistant":
        _read_answer(message, state)
    elif is_result:
        _read_tool_message(message, state)
    else:
        rest = [*_image_blocks(message), *items(message, "tool_calls")]
        _read_turn(turn, [*_blocks(message), *rest], state)
    if is_new_turn and not state.paused:
        state.end()
        state.emit(Turn())


def _may_be_piece(message: object) -> bool:
    """Gemini and Ollama's client make a message of each chunk of an answer."""
    return has(message, "parts") or bool(class_names(message, "ollama"))


def _from_data_frame(value: Any) -> Any:
    """A history that has been in a DataFrame has arrays for lists, and NaN for what is missing."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_item(fields: Mapping[str, Any]) -> bool:
    """Say whether this is an item of OpenAI's Responses API that has no role."""
    kind = string(fields, "type")
    if kind == "reasoning":
        return "summary" in fields
    if openai_responses.is_call(fields) or openai_responses.is_output(fields):
        return "call_id" in fields or {"id", "status"} <= fields.keys() or kind.startswith("mcp_")
    return kind in ("compaction", "item_reference", "mcp_approval_response")


def _blocks(message: object) -> Sequence[Any]:
    body = get(message, "parts" if has(message, "parts") else "content")
    return body if isinstance(body, list | tuple) else [] if body is None else [body]


def _read_answer(message: Any, state: ResponseState) -> None:
    if any(has(call, "args") for call in items(message, "tool_calls")) and has(message, "role"):
        message = {**plain(message), "type": "ai"}  # LangChain's calls, in a dict with a role
    if langchain.kind_of(message) in _LANGCHAIN_TYPES:
        _name_unread_langchain_blocks(message, state)
        langchain.read(message, state)
        return
    state.enter(__name__)
    if has(message, "role"):
        _read_content(message, state)
    else:
        openai_responses.close_item(message, 0, state)
        if not (state.has_content or string(message, "type") in ("reasoning", "compaction")):
            state.notice(_unknown(message))
    if has(message, "parts"):
        state.history(gemini.for_history(message), fits_any_api=True)
        state.paused = "stop"
    elif _may_be_piece(message):
        merge(pieces := state.memo(_OllamaMessage), plain(message))
        state.before_end = lambda: state.history(joined(pieces), fits_any_api=True)
        state.paused = "stop"
    else:
        state.history(plain(message), fits_any_api=True)
        state.finish("stop")


def _read_content(message: object, state: ResponseState) -> None:
    """The adapter for chat completions reads every field but a list of blocks."""
    fields = {name: get(message, name) for name in present(message)}
    thoughts = {name: fields.pop(name) for name in list(fields) if name.startswith("reasoning")}
    state.reasoning(string(message, "thinking"))
    openai_chat.read_message(thoughts, "", state)
    if not string(message, "content"):
        fields.pop("content", None)
        for index, block in enumerate(_blocks(message)):
            _read_block(block, index, state)
    openai_chat.read_message({**fields, "images": _image_blocks(message)}, "", state)
    if "audio" in fields and not string(message, "audio", "transcript"):
        state.notice("Attached: audio")
    elif not (state.has_content or _may_be_piece(message) or items(message, "content")):
        state.notice(_EMPTY)


def _read_block(block: object, index: int, state: ResponseState) -> None:
    """Read one block of an assistant's message, and name it if no adapter can."""
    kind, before = string(block, "type"), len(state.stream.events)
    if kind.endswith(_ANTHROPIC_BLOCKS):
        anthropic.read_block(block, index, state)
    elif isinstance(block, str | int | float):
        state.text(as_text(block))
    elif kind:
        content.read_block(block, state)
    else:
        gemini.read_part(block, state)
    may_be_blank = kind in _MAY_BE_BLANK if kind else present(block) <= _BLANK_PARTS
    if len(state.stream.events) == before and not may_be_blank:
        state.notice(_unknown(block))


def _name_unread_langchain_blocks(message: object, state: ResponseState) -> None:
    """Read each block into a spare state, and name those that give no event."""
    has_calls = items(message, "tool_calls") or items(message, "invalid_tool_calls")
    shown = (*_MAY_BE_BLANK, *(_LISTED_CALLS if has_calls else ()))
    blocks, extras = list(filter(None, _blocks(message))), get(message, "additional_kwargs")
    blocks += [{"type": "function_call"}] if get(extras, "function_call") else []
    for block in blocks:
        if not (isinstance(block, str) or string(block, "type") in shown):
            trial = StreamState()
            langchain.read_any_block(block, trial.unnamed)
            if not trial.events:
                state.notice(_unknown(block))
    if not (blocks or has_calls or any(get(extras, name) for name in _LANGCHAIN_EXTRAS)):
        state.notice(_EMPTY)


def _read_turn(turn: Turn, blocks: Sequence[Any], state: ResponseState) -> None:
    """Read what a user or anyone else wrote, with its attachments in their places."""
    is_empty = True
    for block in blocks:
        text = _text_of(block)
        is_empty &= text is not None and not text.strip()
        if text is not None:
            state.emit(replace(turn, text=text))
        elif not _read_result(block, state):
            state.emit(_attachment(block))
    if is_empty:
        state.emit(Notice(_EMPTY))


def _text_of(block: object) -> str | None:
    if isinstance(block, str | int | float):
        return as_text(block)
    is_text = string(block, "type") in ("", *_TEXTS) and isinstance(get(block, "text"), str)
    return string(block, "text") if is_text else None


def _attachment(block: object) -> Image | Notice:
    """Return an image that holds its own bytes, and name anything else."""
    kind = string(block, "type")
    file = either_case(block, "inline_data") or either_case(block, "file_data")
    file = None if isinstance(file, str) else file  # OpenAI's `file_data` is Base64
    if not (file or any(word in kind for word in _FILES)):
        return Notice(_unknown(block))
    inner = get(block, kind)  # OpenAI's chat form nests a file under its type
    holder = file or (inner if isinstance(inner, Mapping) else block)
    data, media_type, url = content.file_of(holder)
    data = data or url or string(either_case(holder, "file_data"))
    image = content.image_from(data, "image")
    if image and (found := image_type(image.data)):
        return Image(image.data, found)
    sources = (holder, get(holder, "source"), get(holder, "extras"))
    names = (string(either_case(each, field)) for field in _FILE_NAMES for each in sources)
    name = next(filter(None, names), "" if url.startswith("data:") else url)
    what = media_type or kind.removeprefix("input_").removesuffix("_url") or "file"
    return Notice(f"Attached: {name} ({what})" if name else f"Attached: {what}")


def _image_blocks(message: object) -> list[Any]:
    """Return a message's `images` as content blocks. Ollama's are bytes, Base64 or paths."""
    blocks = []
    for image in items(message, "images"):
        value = get(image, "value") or image
        if has(value, "type"):
            blocks.append(value)
        elif isinstance(value, bytes) or len(str(value)) > _LONGEST_PATH:
            blocks.append({"type": "image", "data": value})
        else:
            blocks.append({"type": "image", "data": str(value), "filename": str(value)})
    return blocks


def _read_tool_message(message: object, state: ResponseState) -> None:
    call_id = first_string(message, "tool_call_id", "call_id")
    if openai_responses.is_output(message) and string(message, "type") not in _PLAIN_OUTPUTS:
        openai_responses.read_output(message, state)
        return
    output = get(message, "content" if has(message, "content") else "output")
    is_error = string(message, "status") == "error" or isinstance(output, BaseException)
    key = _key(call_id, first_string(message, "tool_name", "name"), state)
    content.read_result(key, output, state, is_error=is_error)


def _read_result(block: object, state: ResponseState) -> bool:
    """Read a tool's result that Anthropic or Gemini puts in a user's message, if it is one."""
    if string(block, "type") == "tool_result":
        key, output = _key(string(block, "tool_use_id"), "", state), get(block, "content")
        is_error = bool(get(block, "is_error"))
        content.read_result(key, "" if output is None else output, state, is_error=is_error)
    elif (response := either_case(block, "function_response")) is not None:
        key = _key(string(response, "id"), string(response, "name"), state)
        renamed = {"id": key, "response": get(response, "response")}
        gemini.read_response({"function_response": renamed}, state)
        state.emit(*map(_attachment, items(response, "parts")))
    else:
        return False
    return True


def _key(call_id: str, name: str, state: ResponseState) -> str:
    """Return the key of a result's call. An empty key shows the result in a row of its own."""
    ledger = state.stream.ledger
    if call_id:
        return call_id if ledger.awaits(call_id) else ""
    return ledger.key_for(name)


def _unknown(block: object) -> str:
    name = string(block, "type") or ", ".join(sorted(map(str, present(block))))
    return f"A part of an unknown kind is not shown: {name or type(block).__name__}"
