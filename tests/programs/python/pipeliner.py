"""pipeliner.py nginx|redis PORT SEED: sends numbered requests, cut at random, without waiting.

A request fails if its number ends in 7. Each line of stdin is a number of steps to take, after
which some requests are left unanswered; after 0, none are. It prints how many it has begun.
"""

import contextlib
import random
import socket
import sys

protocol, port, seed = sys.argv[1:]
dice = random.Random(seed)
server = socket.create_connection(("127.0.0.1", int(port)))
server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
REPLY_STARTS = {"nginx": [b"Server: nginx"], "redis": [b"-ERR", b"\r\nn"]}[protocol]
begun = answered = 0
unsent = received = b""


def request(number):
    if protocol == "nginx":
        return b"GET /n/%d HTTP/1.1\r\nHost: a\r\n\r\n" % number
    name, word = b"TIME" if number % 10 == 7 else b"ECHO", b"n%d" % number
    return b"*2\r\n$4\r\n%s\r\n$%d\r\n%s\r\n" % (name, len(word), word)


def receive(size, flags=0):
    global answered, received
    received += server.recv(size, flags)
    for start in REPLY_STARTS:
        answered += received.count(start)
        received = received.replace(start, b"")
    received = received[-20:]


def drain():
    global unsent
    server.sendall(unsent)
    unsent = b""
    while answered < begun:
        receive(1 << 16)
    # The last reply's end may still be on its way.
    while not received.endswith((b"\r\n", b"only text")):
        receive(1 << 16)


def step():
    global begun, unsent
    count = dice.choice([1, 1, 3, 10])
    unsent += b"".join(request(number) for number in range(begun, begun + count))
    begun += count
    cut = dice.choice([len(unsent), dice.randrange(len(unsent))])
    unsent = unsent[server.send(unsent[:cut]):]
    with contextlib.suppress(BlockingIOError):
        receive(dice.choice([7, 100, 1 << 16]), socket.MSG_DONTWAIT)


for line in sys.stdin:
    for _ in range(int(line)):
        step()
    if int(line) == 0:
        drain()
    print(begun, flush=True)
