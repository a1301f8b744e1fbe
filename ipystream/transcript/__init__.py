"""Sorts clean events into parts by speaker, and draws each part with its format."""
