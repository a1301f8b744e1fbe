import json

import pytest

from ipystream import Image
from ipystream.views.channel import Channel, ChannelView
from tests.support.fakes import FakeCell, FakeClock, play, start_stream
from tests.support.visible import text_of


@pytest.fixture
def cell(monkeypatch):
    cell = FakeCell()
    monkeypatch.setattr("ipystream.views.channel.Cell", lambda: cell)
    return cell


@pytest.fixture
def channel():
    channel = Channel()
    channel.messages = []
    channel.send = lambda message: channel.messages.append(json.dumps(message))
    return channel


def hear(channel, content):
    data = {"method": "custom", "content": content}
    channel._handle_msg({"header": {"session": "tab"}, "content": {"data": data}})


def test_the_output_is_sent_twice_and_an_image_is_in_one_message(cell, channel):
    clock = FakeClock()
    stream = start_stream(lambda options: ChannelView(channel, options), clock)
    play(stream, clock, [Image(b"GIF89a" + bytes(9000), "image/gif"), *["word "] * 20], 5)
    assert text_of(cell.html).startswith("Waiting for the answer")
    stream.end()
    assert (len(cell.sends), text_of(cell.html).split()) == (2, ["word"] * 20)
    assert sum("<img" in message for message in channel.messages) == 1


def test_a_finished_page_is_kept_for_a_reload_until_the_browser_lets_it_go(cell, channel):
    clock = FakeClock()
    running = start_stream(lambda options: ChannelView(channel, options), clock)
    for _ in range(30):
        start_stream(lambda options: ChannelView(channel, options), clock).end()
    keys = list(channel.get_state()["_pages"])
    assert len(keys) == 21
    for key in keys:
        hear(channel, [key, "close"])
    assert list(channel.get_state()["_pages"]) == [running._view.key]
