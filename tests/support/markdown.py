"""Runs the Markdown format by itself, with no renderer around it."""

from ipystream.formats.markdown import MarkdownFormat
from ipystream.model.blocks import to_html
from ipystream.model.options import Options
from tests.support.chunks import in_pieces


def frames(chunks, *, cut=False, **options):
    """Return the HTML after each chunk, and last the finished HTML."""
    markdown, drawn = MarkdownFormat(Options.parse(options)), []
    for chunk in chunks:
        markdown.feed(chunk)
        drawn.append(to_html(markdown.blocks()))
    markdown.close(cut=cut)
    return [*drawn, to_html(markdown.blocks())]


def finished(text, *, cut=False, **options):
    markdown = MarkdownFormat(Options.parse(options))
    markdown.feed(text)
    markdown.close(cut=cut)
    return to_html(markdown.blocks())


def unfinished(text, **options):
    return frames([text], **options)[0]


def _new_size(block, seen):
    """Return the size of what is new in a block, and note it as seen."""
    if id(block) in seen:
        return 0
    seen[id(block)] = block
    return len(block.start) + sum(_new_size(child, seen) for child in block.children)


def new_bytes(text):
    """Return the new bytes in each frame."""
    markdown, seen, sizes = MarkdownFormat(Options()), {}, []
    for piece in in_pieces(text, 200):
        markdown.feed(piece)
        sizes.append(sum(_new_size(block, seen) for block in markdown.blocks()))
    markdown.close(cut=False)
    return [*sizes, sum(_new_size(block, seen) for block in markdown.blocks())]


def counted(monkeypatch, module, name, position):
    """Return a list that gets the length of one argument in each call of a function."""
    lengths, function = [], getattr(module, name)

    def counting(*arguments, **keywords):
        lengths.append(len(arguments[position]))
        return function(*arguments, **keywords)

    monkeypatch.setattr(module, name, counting)
    return lengths
