"""Waits in one way for a Unix socket of that name, which never answers."""

import select
import socket
import sys

way = sys.argv[1]
listener = socket.socket(socket.AF_UNIX)
listener.bind(way)
listener.listen()
client = socket.socket(socket.AF_UNIX)
client.connect(way)
timeout = float(sys.argv[2]) if sys.argv[2:] else None
if way == "select":
    print(flush=True)
    select.select([client], [], [], timeout)
else:
    poller = getattr(select, way)()
    poller.register(client, select.POLLIN)
    print(flush=True)
    poller.poll(timeout)
