"""A program of random conversations, which knows what --report connections should say of them.

Run it as a module, with a seed and a count. It prints one JSON object for each end of a connection.
Every socket is on loopback or in the working folder, and each conversation has threads of its own.

It bounds each wait from below by a pause that it made, and from above by its own clock, less the
time that it left the connection idle. So a slow machine widens the bounds, and breaks none.
"""

import errno
import json
import random
import select
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from .talk import DATAGRAMS, NAMED, PAUSE, STREAMS, Talk, has_ipv6


def quick(talk):
    talk.connect()
    talk.chat(1)


def idle_between_requests(talk):
    talk.connect()
    talk.chat(1)
    talk.rest()
    talk.chat(1)
    talk.rest()


def idle_before_the_first_request(talk):
    talk.connect()
    talk.rest()
    talk.chat(1)


def idle_with_a_thread_that_only_reads(talk):
    talk.connect()
    talk.chat(1)
    with ThreadPoolExecutor(1) as reader:
        reading = reader.submit(talk.client.receive, 5)
        talk.rest()
        talk.ask()
        talk.server.send(b"reply")
        reading.result()


def one_way(talk):
    talk.connect()
    for _ in range(2):
        talk.ask()
        talk.rest()


def reply_that_is_read_late(talk):
    talk.connect()
    talk.ask()
    talk.server.send(b"reply", plainly=True)
    talk.client.acknowledge()
    talk.rest()
    talk.client.receive(5)


def slow_reply(talk):
    talk.connect()
    talk.chat()
    request = talk.ask()
    talk.reply_late()
    for end in talk.ends:
        end.expects("reply", request=request)
    talk.rest()
    talk.chat()


def slow_reply_to_fast_open(talk):
    request = talk.message()
    talk.connect(fast_open=request)
    talk.server.receive(len(request), plainly=True)
    talk.reply_late()
    for end in talk.ends:
        end.expects("reply", request=request)


def request_that_is_read_late(talk):
    talk.connect()
    request = talk.message()
    talk.client.send(request, plainly=True)
    talk.server.acknowledge()
    time.sleep(PAUSE)
    talk.server.receive(len(request), plainly=True)
    talk.tell(talk.server, talk.client)
    for end in talk.ends:
        end.expects("reply", request=request)


def slow_greeting(talk):
    talk.connect()
    talk.reply_late()
    for end in talk.ends:
        end.expects("greeting")
    talk.chat()


def reply_that_stalls(talk):
    talk.connect()
    request = talk.ask()
    talk.tell(talk.server, talk.client)
    talk.reply_late()
    for end in talk.ends:
        end.expects("rest", request=request)
    talk.chat()


def retry(talk):
    talk.connect()
    talk.chat()
    request = talk.ask()
    talk.client.time_out()
    talk.ask(request)
    talk.tell(talk.server, talk.client)
    talk.client.expects("reply", request=request)
    talk.chat()


def giving_up(talk):
    talk.connect()
    talk.chat()
    talk.client.expects("reply", True, talk.ask())
    talk.client.time_out()


def close_in_place_of_a_reply(talk):
    talk.connect()
    talk.chat()
    request = talk.ask()
    talk.keep_waiting(lambda: talk.client.receive(1), talk.server.close)
    for end in talk.ends:
        end.expects("reply", True, request)
    talk.rest()


def reset_in_place_of_a_reply(talk):
    talk.connect()
    talk.client.expects("reply", True, talk.ask())
    talk.server.link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    talk.keep_waiting(lambda: talk.client.fails(lambda: talk.client.receive(1)), talk.server.close)
    talk.rest()


def peer_that_does_not_read(talk):
    talk.connect()
    talk.chat(1)
    writer, reader = talk.dice.sample(talk.ends, 2)
    writer.link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
    size, total = 1 << 20, writer.written + (1 << 20)
    flags = 0 if writer.style in ("block", "peek") else socket.MSG_DONTWAIT

    def write():
        while writer.written < total:
            try:
                writer.written += writer.link.send(bytes(total - writer.written), flags)
            except BlockingIOError:
                writer.is_ready(select.POLLOUT)
    talk.keep_waiting(write, lambda: reader.receive(size, plainly=True))
    # TCP may find a little more room meanwhile, which splits the wait.
    writer.wait = {"at_least": PAUSE / 3}


# A refused connection is known only by its peer's port, so no other socket may get that.
KEPT_SOCKETS = []


def refusal(talk):
    deaf = talk.bound_socket("deaf")
    KEPT_SOCKETS.append(deaf)
    client = talk.dial(deaf.getsockname())
    if client.style in ("block", "peek") or talk.transport == "unix":
        return client.fails(lambda: client.link.connect(deaf.getsockname()))
    client.link.setblocking(False)
    client.link.connect_ex(deaf.getsockname())
    client.is_ready(select.POLLOUT)
    client.error = "ECONNREFUSED"
    # It need not ask for the error.
    if talk.dice.random() < 0.5:
        assert client.link.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNREFUSED


def connect_that_times_out(talk):
    with talk.bound_socket("busy") as listener:
        listener.listen(0)
        address = listener.getsockname()
        first = talk.dial(address)
        first.link.connect(address)
        select.select([listener], [], [])
        client = talk.dial(address)
        if talk.transport == "unix":
            client.style = "block"
        client.limit_blocking(socket.SO_SNDTIMEO, PAUSE)
        client.link.setblocking(client.style in ("block", "peek"))
        assert client.link.connect_ex(address) in (errno.EINPROGRESS, errno.EAGAIN)
        client.is_ready(select.POLLOUT, PAUSE)
        client.expects("connect", True)
        client.close()
        first.close()


TCP = ["tcp", "tcp-mapped"]
SCENARIOS = {
    quick: STREAMS + DATAGRAMS, idle_between_requests: STREAMS + DATAGRAMS,
    idle_before_the_first_request: STREAMS + DATAGRAMS, one_way: STREAMS + DATAGRAMS,
    idle_with_a_thread_that_only_reads: STREAMS + DATAGRAMS, reply_that_is_read_late: TCP,
    slow_reply: STREAMS + DATAGRAMS, slow_reply_to_fast_open: TCP, request_that_is_read_late: TCP,
    slow_greeting: NAMED, reply_that_stalls: STREAMS, retry: STREAMS + DATAGRAMS,
    giving_up: STREAMS + DATAGRAMS, close_in_place_of_a_reply: STREAMS,
    reset_in_place_of_a_reply: TCP, peer_that_does_not_read: STREAMS, refusal: NAMED,
    connect_that_times_out: NAMED,
}


def run(number, scenario, dice):
    transports = [each for each in SCENARIOS[scenario] if "mapped" not in each or has_ipv6()]
    talk = Talk(number, dice, dice.choice(transports))
    began = time.monotonic()
    scenario(talk)
    for end in talk.ends:
        end.close()
    at_most = time.monotonic() - began - talk.idle
    return [{"scene": f"{scenario.__name__} {talk.transport} {end.style}", "name": end.name,
             "role": end.role, "bytes_read": end.read, "bytes_written": end.written,
             "error": end.error, "wait": end.wait, "at_most": at_most} for end in talk.ends]


def main(seed, count):
    dice = random.Random(seed)
    scenarios = list(SCENARIOS) + dice.choices(list(SCENARIOS), k=count - len(SCENARIOS))
    dice.shuffle(scenarios)
    with ThreadPoolExecutor(20) as threads:
        talks = [threads.submit(run, number, scenario, random.Random(dice.random()))
                 for number, scenario in enumerate(scenarios)]
    for talk in talks:
        for end in talk.result():
            print(json.dumps(end))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
