import pytest

from ipystream.model.annotations import UNANNOTATED, Annotation, Annotations, located


def annotated(*spans):
    annotations = Annotations()
    for weight, (start, end) in enumerate(spans):
        annotations.add(Annotation(start, end, f"({weight}:", ")", weight))
    return annotations


def test_text_is_escaped_and_cut_at_its_spans():
    annotations = annotated((4, 9), (0, 2))
    assert annotations.html("a<b & c", 0) == "(1:a&lt;)b (0:&amp; c)"
    assert annotations.html("<b &", 1) == "(1:&lt;)b (0:&amp;)"
    assert annotations.html("", 1) == ""
    assert UNANNOTATED.html("<", 0) == "&lt;"


def test_what_stands_for_several_spans_takes_the_heaviest():
    assert annotated((0, 2), (2, 6), (6, 8)).around("é", 0, 6) == "(1:é)"


def test_an_excerpt_follows_its_pieces_and_what_is_added_later():
    whole = annotated()
    quoted = whole.at(0)
    quoted.place(0, [located("ab\n", 2), located("x", 99)])
    quoted.place(3, [located("cd", 7)])
    assert not quoted
    whole.add(Annotation(3, 8, "(", ")"))
    whole.add(Annotation(9, 9, "!"))
    assert quoted.html("ab\ncd", 0) == "a(b\n)(c)d"
    assert quoted.at(3).html("cd", 0) == "(c)d"
    assert [position for position, _ in quoted.marks(0, 5)] == [5]


def test_nothing_can_be_added_to_the_shared_empty_annotations():
    with pytest.raises(TypeError, match="whole text"):
        UNANNOTATED.add(Annotation(0, 1))
