"""Reads the chunks of any source, promptly, and always closes it."""

from ipystream.transport.closing import aclose_unread, close_unread
from ipystream.transport.kinds import check_source, is_async
from ipystream.transport.walk import achunks, chunks

__all__ = ["achunks", "aclose_unread", "check_source", "chunks", "close_unread", "is_async"]
