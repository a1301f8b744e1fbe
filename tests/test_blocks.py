import pytest

from ipystream.model.blocks import common_prefix, element, leaf, to_html


def test_blocks_are_sanitised_as_they_are_made():
    block = element('<div onclick="x()">', [leaf("<p>a<script>x()</script>")])
    assert to_html([block]) == "<div><p>a</p></div>"
    assert block.size == len("<div><p>a</p></div>")


def test_rows_keep_their_shape_outside_a_table():
    body = element("<tbody>", [leaf("<tr><td>1</td></tr>"), element("<tr>", [leaf("<td>2</td>")])])
    assert to_html([body]) == "<tbody><tr><td>1</td></tr><tr><td>2</td></tr></tbody>"


@pytest.mark.parametrize("start", ["<script>", "text", "<div><p>"])
def test_an_element_is_one_allowed_tag(start):
    with pytest.raises(ValueError, match="not one start tag"):
        element(start, [])


def test_nesting_may_be_deeper_than_the_call_stack():
    block = leaf("x")
    for _ in range(5000):
        block = element("<div>", [block])
    assert to_html([block]) == "<div>" * 5000 + "x" + "</div>" * 5000


def test_the_common_prefix_goes_by_identity():
    a, b = leaf("a"), leaf("b")
    assert common_prefix([a, b], [a, leaf("b")]) == 1
    assert common_prefix([a], [a, b]) == 1
