"""Lays a frame out as a page: labels, folds, notes, buttons and the style sheet."""
