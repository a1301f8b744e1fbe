"""A real model behind llama.cpp's server, on loopback. `make test-live` installs both."""

import anthropic
import openai
import pytest

from tests.support.llama_server import llama_server


@pytest.fixture(scope="session")
def address():
    with llama_server() as address:
        yield address


@pytest.fixture
def client(address):
    with openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def anthropic_client(address):
    with anthropic.Anthropic(base_url=address, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture(autouse=True)
def _no_view(monkeypatch):
    monkeypatch.setenv("IPYSTREAM_VIEW", "none")
