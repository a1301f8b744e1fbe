"""Masks secrets, however the stream cuts them and however the model escapes them."""

from ipystream.pipeline.redact.redactor import MASK, Redactor, redact

__all__ = ["MASK", "Redactor", "redact"]
