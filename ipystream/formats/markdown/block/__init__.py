"""Block structure: lines go in one at a time, and a tree of nodes comes out."""
