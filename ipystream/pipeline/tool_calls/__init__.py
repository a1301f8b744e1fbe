"""Finds the tool calls that a model writes into its answer, when no server has parsed them."""
