"""One adapter for each framework that runs a model. Every module here is found by itself."""
