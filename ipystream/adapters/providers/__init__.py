"""One adapter for each API that serves a model. Every module here is found by itself."""
