"""Turns any client's chunks into events. Chunks are known by shape: no SDK is imported."""

from ipystream.sources.decoder import Decoder

__all__ = ["Decoder"]
