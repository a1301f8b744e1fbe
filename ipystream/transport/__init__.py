"""Reads the chunks of any source, promptly, and always closes it."""

from ipystream.transport.kinds import check_source, is_async
from ipystream.transport.reading import achunks, aclose_unread, chunks, close_unread

__all__ = ["achunks", "aclose_unread", "check_source", "chunks", "close_unread", "is_async"]
