import json
import random

import ipywidgets
import lxml.html
import pytest

from ipystream import StreamWidget, display_stream
from ipystream.model.blocks import Block
from ipystream.views.patches import diff, to_nodes
from ipystream.views.widget import CapturedOutputs, WidgetView
from tests.support.chunks import in_pieces
from tests.support.fakes import FakeCell, FakeClock, play, start_stream
from tests.support.shapes import SHAPES


def spelled_out(node, known):
    match node:
        case [start, end, rest]:
            return known[start:end] + rest
        case [tag, children]:
            return [tag, [spelled_out(child, known) for child in children]]
    return node


def apply(nodes, patches):
    for index, what, inner in patches:
        if isinstance(what, int):
            known = "".join(node for node in nodes[index : index + what] if isinstance(node, str))
            nodes[index : index + what] = [spelled_out(node, known) for node in inner]
        else:
            nodes[index][0] = what or nodes[index][0]
            apply(nodes[index][1], inner)


def listening():
    widget, messages = StreamWidget(), []
    widget.send = lambda message: messages.append(json.dumps(message))
    return widget, messages


def page_of(widget):
    return widget.get_state()["_page"]


def mutated(blocks, rng, depth=0):
    blocks = [block for block in blocks if rng.random() > 0.1]
    for index, block in enumerate(blocks):
        if not block.is_leaf and rng.random() < 0.5:
            start = rng.choice([block.start, '<div class="b">'])
            blocks[index] = Block(start, mutated(block.children, rng, depth + 1), block.end)
    for _ in range(rng.randrange(3)):
        leaf = Block(rng.choice("ab") * rng.randrange(1, 40) + rng.choice("xyz"))
        new = rng.choice([leaf, leaf, Block("<div>", [], "</div>"), Block("<p>", [leaf], "</p>")])
        blocks.insert(rng.randint(0, len(blocks)), new)
    return blocks


def test_patches_turn_any_page_into_any_other():
    for seed in range(200):
        rng, blocks, nodes = random.Random(seed), [], []
        for _ in range(12):
            new = mutated(blocks, rng)
            apply(nodes, diff(blocks, new))
            assert nodes == to_nodes(new)
            blocks = new


@pytest.mark.parametrize("shape", SHAPES)
def test_patches_add_up_to_the_page_and_send_little_of_it_twice(shape):
    (widget, messages), clock = listening(), FakeClock()
    stream = start_stream(lambda options: WidgetView(widget, options), clock)
    play(stream, clock, in_pieces(SHAPES[shape](20_000), 40), seconds=5)
    stream.end()
    nodes = []
    for message in messages:
        apply(nodes, json.loads(message)[1])
    assert nodes == page_of(widget)["nodes"]
    assert sum(map(len, messages)) < 1.5 * len(json.dumps(nodes))


def test_a_new_stream_replaces_the_old_one_which_can_no_longer_draw():
    (widget, _), clock = listening(), FakeClock()
    old = start_stream(lambda options: WidgetView(widget, options), clock)
    old.write("stale")
    display_stream(["fresh"], view=widget)
    old.end()
    shown = lxml.html.fromstring(str(page_of(widget)["nodes"])).text_content()
    assert ("fresh" in shown, "stale" in shown) == (True, False)


def test_stop_is_offered_only_where_it_can_work():
    widget, messages = listening()
    display_stream(["blocking"], view=widget)
    assert '"canStop": true' not in "".join(messages)
    running = display_stream(iter(str, None), view=widget, background=True)
    assert page_of(widget)["state"]["canStop"]
    widget._receive(widget, "stop", [])
    assert running.result(30).status == "interrupted"
    assert page_of(widget)["state"] == {"announcement": "Answer interrupted"}


def test_an_output_widget_stores_each_answer_and_lets_go_of_those_that_were_cleared(monkeypatch):
    cell, out, slots = FakeCell(), ipywidgets.Output(), []
    monkeypatch.setattr("ipystream.views.widget.cell_outputs", lambda: cell)
    for answer in ("cleared", "first", "second"):
        captured = CapturedOutputs([out])
        display_id = captured.add({"text/plain": answer})
        slots += captured._slots.values()
        captured.leave_only(display_id)
    _, first, second = ({"output_type": "display_data", "data": data} for data in cell.outputs)
    for report in ([first], [first, second]):  # from the browser, which the kernel hears late
        out.outputs = report
    assert [each["data"]["text/plain"] for each in out.outputs] == ["first", "second"]
    assert [slot.comm for slot in slots] == [None] * 3
    out.outputs = ()
    assert not out._trait_notifiers["outputs"]["change"]
