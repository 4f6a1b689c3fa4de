"""The copies of sockets' data, with this kernel's verifier and its way of running hooks."""

import sys

from support import trace
from support.requests import AS_JSON, outcomes, requests_of

# The second request lies past the bytes that are copied of every buffer.
TALK = """
import _socket as socket
client, server = socket.socketpair()
client.sendmsg([b"POST /a HTTP/1.1\\r\\nContent-Length: 9000\\r\\n\\r\\n",
                bytes(9000) + b"GET /b HTTP/1.1\\r\\n\\r\\n"])
server.recv(10000)
server.send(b"HTTP/1.1 204 None\\r\\n\\r\\nHTTP/1.1 500 No\\r\\nContent-Length: 0\\r\\n\\r\\n")
client.recv(10000)
"""


def test_both_ends_of_a_pipeline():
    result = trace(*AS_JSON, sys.executable, "-ISc", TALK)
    for role in "client", "server":
        assert outcomes(requests_of(result, role=role)) == [("POST /a", "204"), ("GET /b", "500")]
