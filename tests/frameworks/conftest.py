"""Runs the real frameworks against the loopback mock. They can reach nothing else."""

import os
import tempfile

import pytest

from ipystream.adapters import all_adapters, read_chunk
from tests.support.loopback import confine_to
from tests.support.provider_server import ProviderServer

# Some of these are read when a framework is imported, which is before any fixture runs.
_FOLDER = tempfile.TemporaryDirectory()
_TRUE = (
    "AWS_EC2_METADATA_DISABLED DO_NOT_TRACK HF_HUB_DISABLE_IMPLICIT_TOKEN HF_HUB_DISABLE_TELEMETRY"
    " HF_HUB_DISABLE_UPDATE_CHECK LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS LITELLM_LOCAL_MODEL_COST_MAP"
    " LITELLM_OFFLINE_MODE OPENAI_AGENTS_DISABLE_TRACING OTEL_SDK_DISABLED PYDANTIC_AI_NO_BANNER"
)
os.environ.update(
    {
        **dict.fromkeys(_TRUE.split(), "true"),
        **dict.fromkeys(("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"), "false"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        **dict.fromkeys(("DSPY_CACHEDIR", "HF_HOME"), _FOLDER.name),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "*"),
        "LITELLM_MODE": "PRODUCTION",  # or it reads a .env file
    }
)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """The tests import each framework themselves, so that its import is confined too."""
    with ProviderServer() as running:
        confine_to(running, monkeypatch)
        yield running


@pytest.fixture(autouse=True)
def no_two_adapters_claim_a_chunk(monkeypatch):
    """Checks every object that any test streams: properties give it fields that its dict lacks."""
    disputes = []

    def checked(chunk, state):
        claims = [adapter.__name__ for adapter in all_adapters() if adapter.matches(chunk)]
        disputes.extend([(type(chunk), claims)] * (len(claims) > 1))
        return read_chunk(chunk, state)

    monkeypatch.setattr("ipystream.pipeline.decoder.read_chunk", checked)
    yield
    assert not disputes
