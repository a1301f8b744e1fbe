"""Raw streams: only a `ProviderError` is raised, and chunking changes no event."""

import json
import re
from itertools import groupby

from fuzz.support import pieces_of
from ipystream import Text
from ipystream.model.errors import ProviderError
from ipystream.model.options import Options
from ipystream.pipeline.decoder import Decoder
from ipystream.transport.body import Raw
from tests.support import wire

# A control byte stands for a whole event or a keyword, which no mutation would find in time.
WORDS = {
    code: word.encode()
    for code, word in zip(
        [code for code in range(32) if chr(code) not in "\r\n"],
        [
            *("data: ", "event: ", "error", "[DONE]", '{"choices":[{"delta":{', '"content":'),
            *('"tool_calls":[{', '"function":{"name":', '"index":', '"type":"response.'),
            *('{"candidates":[{"content":{"parts":[{', '"functionCall":{"partialArgs":[{'),
            *('"jsonPath":"$', '"usage":{', '"finish_reason":', '"done":', '"message":{'),
            *(json.dumps(next(story("tools"))) for story in wire.STREAMS.values()),
            *(json.dumps([*story("tools")][-2]) for story in wire.STREAMS.values()),
            *('"response_metadata":{', '"delta":', '"item":{"type":"function_call"'),
        ],
        strict=True,
    )
}
SEEDS = [
    bytes([media]) + event.encode()
    for media, api in enumerate(wire.STREAMS)
    for event in wire.events_on_the_wire(api, "tools")
]


def decoded(pieces: list[bytes], media: str) -> list[object]:
    decoder, events = Decoder(Options()), []
    try:
        for place, piece in enumerate(pieces):
            events.extend(decoder.decode(Raw(piece, None if place else media)))
        events.extend(decoder.close(cut=False))
    except ProviderError as error:
        events.append(str(error))
    runs = groupby(events, key=lambda event: isinstance(event, Text))
    return ["".join(e.text for e in run) if is_text else repr([*run]) for is_text, run in runs]


def check(data: bytes) -> None:
    if not data:
        return
    media = ("unknown", "events", "json")[data[0] % 3]
    body = re.sub(rb"[\0-\x1f]", lambda byte: WORDS.get(byte[0][0], byte[0]), data[1:])
    pieces = [piece.encode("latin-1") for piece in pieces_of(body.decode("latin-1"))]
    whole = decoded([body], media)
    assert decoded(pieces, media) == whole
    if media == "unknown" and not re.search(rb"\{", body):
        assert "".join(whole) == body.decode("utf-8", "replace")
