"""Drawing: from the tree to blocks, at a cost that follows what is new in it."""
