"""The sanitizer chain: text in, text out, the same at any chunking."""
