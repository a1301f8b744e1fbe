"""One stream: the step that takes a chunk, the one way to end, and the `Result`."""
