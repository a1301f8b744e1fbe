"""The scripted response of `wire`, in the APIs whose clients `make test` does not install."""

import json
import struct
import zlib

from tests.support.wire import ANSWER, CALLS, READ, THOUGHTS, WRITTEN, fragments


def cohere(ending, calls=CALLS):
    def event(kind, index, **message):
        return {"type": kind, "index": index, "delta": {"message": message}}

    yield event("message-start", None, role="assistant")
    for index, (kind, pieces) in enumerate({"thinking": THOUGHTS, "text": ANSWER}.items()):
        yield from (event("content-delta", index, content={kind: piece}) for piece in pieces)
        yield {"type": "content-end", "index": index}
    for index, (call_id, name, arguments) in enumerate(calls if ending == "tools" else ()):
        start = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
        yield event("tool-call-start", index, tool_calls=start)
        for piece in fragments(arguments):
            yield event("tool-call-delta", index, tool_calls={"function": {"arguments": piece}})
        yield {"type": "tool-call-end", "index": index}
    if ending != "eof":
        reason = {"tools": "TOOL_CALL", "stop": "COMPLETE", "length": "MAX_TOKENS"}[ending]
        usage = {"tokens": {"input_tokens": float(READ), "output_tokens": float(WRITTEN)}}
        yield {"type": "message-end", "delta": {"finish_reason": reason, "usage": usage}}


def bedrock(ending, calls=CALLS):
    blocks = [
        (None, [{"reasoningContent": {"text": piece}} for piece in THOUGHTS]),
        (None, [{"text": piece} for piece in ANSWER]),
    ]
    for call_id, name, arguments in calls if ending == "tools" else ():
        deltas = [{"toolUse": {"input": piece}} for piece in fragments(arguments)]
        blocks.append(({"toolUse": {"toolUseId": call_id, "name": name}}, deltas))
    yield {"messageStart": {"role": "assistant"}}
    for index, (start, deltas) in enumerate(blocks):
        at = {"contentBlockIndex": index}
        if start:
            yield {"contentBlockStart": {"start": start, **at}}
        yield from ({"contentBlockDelta": {"delta": delta, **at}} for delta in deltas)
        yield {"contentBlockStop": at}
    if ending != "eof":
        reason = {"tools": "tool_use", "stop": "end_turn", "length": "max_tokens"}[ending]
        yield {"messageStop": {"stopReason": reason}}
        usage = {"inputTokens": READ - 5, "cacheReadInputTokens": 5, "outputTokens": WRITTEN}
        usage["totalTokens"] = READ + WRITTEN
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}


STREAMS = {"cohere": cohere, "bedrock": bedrock}
ENDINGS = {"tools": "tool_calls", "stop": "stop", "length": "length", "eof": None}


def events_on_the_wire(api, ending, calls=CALLS):
    for payload in STREAMS[api](ending, calls):
        yield f"data: {json.dumps(payload)}\n\n" if api == "cohere" else _aws_message(payload)


def _aws_message(event):
    """Write the event in AWS's binary framing, in which a checksum follows each of two parts."""
    ((kind, payload),) = event.items()
    headers = b""
    for name, value in ((":event-type", kind), (":message-type", "event")):
        layout = f">B{len(name)}sBH{len(value)}s"
        headers += struct.pack(layout, len(name), name.encode(), 7, len(value), value.encode())
    rest = headers + json.dumps(payload).encode()
    return _checked(_checked(struct.pack(">II", len(rest) + 16, len(headers))) + rest)


def _checked(data):
    return data + zlib.crc32(data).to_bytes(4, "big")
