"""What a reader sees of a finished result's output, notes included."""

from tests.support.visible import text_of


def page_text(result):
    return text_of(result._repr_mimebundle_()["text/html"])
