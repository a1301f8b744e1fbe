import pytest


@pytest.fixture(autouse=True)
def no_default_view(monkeypatch):
    monkeypatch.delenv("IPYSTREAM_VIEW", raising=False)
