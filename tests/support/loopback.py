import socket


def confine_to(server, monkeypatch):
    """Fail any attempt to look up another host, or to connect to anything but this mock."""
    resolve, connect = socket.getaddrinfo, socket.socket.connect

    def resolve_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return resolve(host, *rest, **options)

    def connect_to_mock(self, address):
        assert address == server.server_address
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    monkeypatch.setattr(socket.socket, "connect", connect_to_mock)
