"""Threads that wait in the way that the argument names."""

import asyncio
import concurrent.futures
import ctypes
import http.server
import os
import queue
import socket
import sys
import threading
import time


def spawn(target, *arguments):
    threading.Thread(target=target, args=arguments).start()


def consume(jobs):
    jobs.get()


def fetch_price():
    queue.Queue().get()


def produce(full):
    full.put(None)


def idle_and_stuck():
    jobs, full = queue.Queue(), queue.Queue(1)
    produce(full)
    for _ in range(3):
        spawn(consume, jobs)
        spawn(produce, full)
    pool = concurrent.futures.ThreadPoolExecutor(4)
    together = threading.Barrier(4)
    concurrent.futures.wait([pool.submit(together.wait) for _ in range(4)])
    pool.submit(fetch_price)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    spawn(server.serve_forever, 1000)
    with socket.create_connection(server.server_address):
        asyncio.run(asyncio.sleep(1000))


def count_sheep():
    while True:
        time.sleep(0.001)


def keep_gil():
    sys.setswitchinterval(1000)
    spawn(count_sheep)
    ctypes.PyDLL(None).read(0, ctypes.create_string_buffer(1), 1)


def leak():
    for number in range(30):
        os.open(f"upload-{number}", os.O_CREAT)
    os.open("upload-99", os.O_CREAT)


globals()[sys.argv[1]]()
