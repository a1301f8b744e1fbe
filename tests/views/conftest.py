from collections import OrderedDict

import pytest

from tests.support.fakes import FakeCell


@pytest.fixture
def cell(monkeypatch):
    """The one cell to which every output view sends."""
    cell = FakeCell()
    monkeypatch.setattr("ipystream.views.output.cell_outputs", lambda: cell)
    monkeypatch.setattr("ipystream.views.output._cells", OrderedDict())
    return cell
