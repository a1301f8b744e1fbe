import socket

import pytest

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
        resolve, connect = socket.getaddrinfo, socket.socket.connect

        def resolve_loopback(host, *rest, **options):
            assert host in ("127.0.0.1", b"127.0.0.1")
            return resolve(host, *rest, **options)

        def connect_to_mock(self, address):
            assert address == running.server_address
            return connect(self, address)

        monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
        monkeypatch.setattr(socket.socket, "connect", connect_to_mock)
        yield running
