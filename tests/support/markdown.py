"""Runs the Markdown format by itself, with no renderer around it."""

from ipystream.formats.markdown import MarkdownFormat
from ipystream.model.blocks import to_html
from ipystream.model.options import Options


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
