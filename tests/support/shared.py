"""Outside data and checkers, which lie beside the checkout where they are present at all."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def shared_path(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"the outside file ../shared/{name} is absent")
    return path


def shared_rows(name):
    """Return the rows of a JSON Lines file in ../shared/data."""
    with shared_path(f"data/{name}").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
