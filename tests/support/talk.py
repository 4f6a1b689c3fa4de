"""The two ends of one conversation, over any transport and with any of the calls that carry it."""

import contextlib
import ctypes
import errno
import fcntl
import os
import random
import select
import socket
import struct
import tempfile
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PAUSE = 0.25
FUTEX = {"x86_64": "202", "aarch64": "98"}[os.uname().machine]
LIBC = ctypes.CDLL(None, use_errno=True)
NAMED = ["tcp", "tcp-mapped", "unix"]
STREAMS = [*NAMED, "socketpair"]
DATAGRAMS = ["udp", "udp-unconnected", "udp-connected-later", "udp-mapped", "unix-datagram"]
STYLES = ["block", "peek", "poll", "select", "epoll", "epoll-once"]


def has_ipv6():
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::ffff:127.0.0.1", 0))
        return True
    return False


def many(call, link, buffers, *last):
    """sendmmsg or recvmmsg, with one message for each buffer. Returns their lengths."""
    vectors = [(ctypes.c_size_t * 2)(ctypes.addressof(each), len(each)) for each in buffers]
    words = [word for each in vectors for word in (0, 0, ctypes.addressof(each), 1, 0, 0, 0, 0)]
    headers = (ctypes.c_size_t * len(words))(*words)
    count = call(link.fileno(), headers, len(buffers), 0, *last)
    if count < 0:
        raise OSError(ctypes.get_errno(), "mmsg")
    return [headers[8 * index + 7] for index in range(count)]


class End:
    """One socket, with all that it has done."""

    def __init__(self, link, role, dice):
        self.link, self.role, self.dice = link, role, random.Random(dice.random())
        self.is_stream = link.type == socket.SOCK_STREAM
        self.style = self.dice.choice(STYLES)
        self.peer = None  # of an unconnected socket
        self.peer_port = self.epoll = self.error = self.wait = self.name = None
        self.read = self.written = 0

    def expects(self, what, in_vain=False, request=b""):
        self.wait = {"waited_for": what, "unanswered": in_vain or None,
                     "slowest_request": request.decode()}

    def send(self, data, plainly=False):
        """`plainly` is in one piece, and from memory."""
        link, fd = self.link, self.link.fileno()
        ways = [lambda: link.sendto(data, self.peer),
                lambda: link.sendmsg([data], [], 0, self.peer)]
        if self.peer and link.family == socket.AF_INET6 and len(self.peer) == 2:
            address = struct.pack("=H2s4s8x", socket.AF_INET, self.peer[1].to_bytes(2, "big"),
                                  socket.inet_aton(self.peer[0]))
            ways = [lambda: LIBC.sendto(fd, data, len(data), 0, address, len(address))]
        if not self.peer:
            ways = [lambda: os.write(fd, data), lambda: link.send(data),
                    lambda: link.send(data, socket.MSG_PEEK), lambda: link.sendmsg([data]),
                    lambda: os.writev(fd, [b"", data]), lambda: os.pwritev(fd, [data], -1),
                    lambda: self.send_messages([data])]
        if self.is_stream and not plainly:
            ways += [lambda: self.send_messages([data[:2], data[2:]]),
                     lambda: self.send_file(data), lambda: self.splice_in(data)]
        assert self.dice.choice(ways)() == len(data)
        self.written += len(data)

    def send_messages(self, pieces):
        buffers = [ctypes.create_string_buffer(each, len(each)) for each in pieces]
        return sum(many(LIBC.sendmmsg, self.link, buffers))

    def send_file(self, data):
        with tempfile.TemporaryFile(dir=".", buffering=0) as file:
            file.write(data)
            return os.sendfile(self.link.fileno(), file.fileno(), 0, len(data))

    def splice_in(self, data):
        with pipe() as (out, into):
            os.write(into, data)
            return os.splice(out, self.link.fileno(), len(data))

    def splice_out(self, size):
        with pipe() as (_, into):
            return os.splice(self.link.fileno(), into, size)

    def is_ready(self, event=select.POLLIN, timeout=None):
        """Waits in this end's style, unless that is to block in the call itself."""
        if self.style == "poll":
            poll = select.poll()
            poll.register(self.link, event)
            return poll.poll(timeout and timeout * 1000)
        if self.style == "select":
            sets = ([self.link], []) if event == select.POLLIN else ([], [self.link])
            return any(select.select(*sets, [], timeout))
        if self.style == "epoll-once":
            with select.epoll() as epoll:
                epoll.register(self.link, event)
                ready = epoll.poll(timeout)
                epoll.unregister(self.link)
                return ready
        if self.style == "epoll":
            if not self.epoll:
                self.epoll = select.epoll()
                self.epoll.register(self.link, event)
            self.epoll.modify(self.link, event)
            return self.epoll.poll(timeout)
        return True

    def limit_blocking(self, option, timeout):
        self.link.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 0, int(timeout * 1e6)))

    def take(self, size, plainly):
        link, fd, room = self.link, self.link.fileno(), bytearray(size)
        if self.style == "peek":
            link.recv(1, socket.MSG_PEEK)
        if self.role == "server" and not self.is_stream:
            data, *_, self.peer = self.dice.choice([link.recvfrom, link.recvmsg])(size)
            return len(data)
        ways = [lambda: len(os.read(fd, size)), lambda: os.readv(fd, [room]),
                lambda: link.recv_into(room), lambda: link.recvfrom_into(room)[0],
                lambda: link.recvmsg_into([room])[0], lambda: os.preadv(fd, [room], -1),
                lambda: many(LIBC.recvmmsg, link, [ctypes.create_string_buffer(size)], None)[0]]
        if self.is_stream and not plainly:
            ways.append(lambda: self.splice_out(size))
        return self.dice.choice(ways)()

    def receive(self, size, plainly=False):
        """Returns whether it all came."""
        while size > 0:
            self.is_ready()
            count = self.take(size, plainly)
            if count == 0:
                return False
            self.read += count
            size -= count
        return True

    def time_out(self):
        self.limit_blocking(socket.SO_RCVTIMEO, PAUSE)
        with contextlib.suppress(BlockingIOError):
            assert not (self.is_ready(timeout=PAUSE) and self.take(1, plainly=True))
        self.limit_blocking(socket.SO_RCVTIMEO, 0)

    def acknowledge(self):
        """Waits for data without reading it, and lets no later packet hide when it came."""
        while fcntl.ioctl(self.link, termios.FIONREAD, bytes(4)) == bytes(4):
            time.sleep(0.002)
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def fail_harmlessly(self):
        link = self.link
        calls = [lambda: os.pread(link.fileno(), 1, 0), link.accept,
                 lambda: link.recv(1, socket.MSG_DONTWAIT),
                 lambda: link.getsockopt(socket.SOL_SOCKET, 9999)]
        if self.is_stream:
            calls += [lambda: link.recv(1, socket.MSG_OOB | socket.MSG_DONTWAIT)]
        if self.is_stream and link.family != socket.AF_UNIX:
            calls += [lambda: link.connect(link.getpeername())]
        with contextlib.suppress(OSError):
            self.dice.choice(calls)()

    def fails(self, call):
        try:
            call()
        except OSError as error:
            self.error = errno.errorcode[error.errno]
        assert self.error

    def close(self):
        if self.name:
            return
        address = self.link.getsockname()
        if self.link.family == socket.AF_UNIX:
            self.name = address or f"socket:[{os.fstat(self.link.fileno()).st_ino}]"
        else:
            self.name = (self.peer_port or self.peer[1], address[1])
        if self.read and self.dice.random() < 0.3:
            fd = self.link.detach()
            os.closerange(fd, fd + 1)
        self.link.close()
        if self.epoll:
            self.epoll.close()


@contextlib.contextmanager
def pipe():
    ends = os.pipe()
    try:
        yield ends
    finally:
        for fd in ends:
            os.close(fd)


class Talk:
    """A client and a server, and a second thread for whichever of them has to wait."""

    def __init__(self, number, dice, transport):
        self.number, self.dice, self.transport = number, dice, transport
        self.ends, self.idle, self.count = [], 0.0, 0
        self.client = self.server = self.listener = None

    def end(self, link, role):
        self.ends.append(End(link, role, self.dice))
        return self.ends[-1]

    def new_socket(self):
        kind = self.transport
        family = (socket.AF_UNIX if kind.startswith("unix") else
                  socket.AF_INET6 if kind.endswith("mapped") else socket.AF_INET)
        return socket.socket(family, socket.SOCK_STREAM if kind in STREAMS else socket.SOCK_DGRAM)

    def bound_socket(self, name):
        link = self.new_socket()
        link.bind({socket.AF_UNIX: f"{name}{self.number}", socket.AF_INET: ("127.0.0.1", 0),
                   socket.AF_INET6: ("::ffff:127.0.0.1", 0)}[link.family])
        return link

    def dial(self, address):
        end = self.end(self.new_socket(), "client")
        end.peer_port = address[1]
        return end

    def connect(self, fast_open=b""):
        if self.transport == "socketpair":
            self.client, self.server = map(self.end, socket.socketpair(), ("client", "server"))
            return
        listener = self.bound_socket("server")
        address = listener.getsockname()
        if self.transport == "unix-datagram":
            self.client = self.end(self.bound_socket("client"), "client")
        else:
            self.client = self.dial(address)
        client = self.client
        if self.transport in DATAGRAMS:
            self.server = self.end(listener, "server")
            if self.transport == "udp" or self.transport == "unix-datagram" and self.number % 2:
                client.link.connect(address)
            elif self.transport == "udp-mapped" and self.number % 2:
                # It sends to an IPv4 address, and hears from the mapped form of that.
                client.peer = ("127.0.0.1", address[1])
            else:
                client.peer = address
            return
        with listener:
            listener.listen(self.dice.choice([0, 5]))
            if fast_open:
                client.written += client.link.sendto(fast_open, socket.MSG_FASTOPEN, address)
            elif client.style in ("block", "peek"):
                client.link.connect(address)
            else:
                client.link.setblocking(False)
                client.link.connect_ex(address)
                client.is_ready(select.POLLOUT)
                client.link.setblocking(True)
            link, peer = listener.accept()
            self.server = self.end(link, "server")
            self.server.peer_port = peer and peer[1]

    def message(self):
        self.count += 1
        return f"message {self.count} of {self.number}".encode() + b"." * self.dice.randrange(40)

    def ask(self, request=None):
        request = request or self.message()
        self.client.send(request, plainly=True)
        self.server.receive(len(request), plainly=True)
        return request

    def tell(self, sender, receiver):
        data = self.message()
        sender.send(data)
        receiver.receive(len(data))

    def chat(self, least=0):
        for _ in range(self.dice.randint(least, 2)):
            self.tell(self.client, self.server)
            self.tell(self.server, self.client)
            self.dice.choice(self.ends).fail_harmlessly()
            if self.transport == "udp-connected-later" and self.client.peer:
                self.client.link.connect(self.client.peer)
                self.client.peer = None

    def rest(self):
        time.sleep(1.5 * PAUSE)
        self.idle += 1.5 * PAUSE

    def keep_waiting(self, waiter, relief):
        """This thread runs `waiter`. Once that has been blocked a while, another relieves it."""
        task = Path(f"/proc/self/task/{threading.get_native_id()}")

        def relieve():
            while (task / "syscall").read_text().split()[0] in ("running", "-1", FUTEX) or (
                    (task / "stat").read_text().rpartition(")")[2].split()[0] != "S"):
                time.sleep(0.002)
            time.sleep(PAUSE)
            relief()
        with ThreadPoolExecutor(1) as helper:
            done = helper.submit(relieve)
            waiter()
            done.result()

    def reply_late(self):
        reply = self.message()
        self.keep_waiting(lambda: self.client.receive(len(reply)), lambda: self.server.send(reply))
