import pytest

from tests.support.loopback import confine_to
from tests.support.provider_server import ProviderServer


@pytest.fixture
def server(monkeypatch):
    """The loopback mock. Every client's default address is set to it, and no other is reachable."""
    with ProviderServer() as running:
        settings = {
            "OPENAI_BASE_URL": running.url + "/v1",
            "OPENAI_API_BASE": running.url + "/v1",
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"), running.url),
            **dict.fromkeys(("GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"), running.url),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "unused"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "*"),
            **dict.fromkeys(("LANGSMITH_TRACING", "GOOGLE_GENAI_USE_VERTEXAI"), "false"),
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        confine_to(running, monkeypatch)
        yield running
