"""Files, a database, memory maps and sockets."""

import fcntl
import mmap
import os
import select
import shutil
import socket
import sqlite3

shutil.copytree("/usr/include/arpa", "tree")
for folder, _, names in os.walk("tree"):
    for name in names:
        with open(os.path.join(folder, name), "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            mmap.mmap(file.fileno(), 0).flush()
shutil.rmtree("tree")

with sqlite3.connect("database") as database:
    database.execute("create table numbers (n)")
    database.executemany("insert into numbers values (?)", [(n,) for n in range(100)])

with socket.create_server(("127.0.0.1", 0)) as server:
    client = socket.create_connection(server.getsockname(), timeout=30)
    peer, _ = server.accept()
    client.sendall(b"hello")
    select.select([peer], [], [])
    peer.recv(100)

left, right = socket.socketpair()
socket.send_fds(left, [b"descriptors"], [0, 1])
socket.recv_fds(right, 100, 2)
socket.if_nameindex()
