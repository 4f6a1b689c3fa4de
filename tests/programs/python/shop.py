"""A Flask application whose requests get stuck, each in its own way."""

import asyncio
import queue
import select
import socket
import threading

import flask

app = flask.Flask(__name__)
database, silent_end = socket.socketpair()
stock_lock = threading.Lock()
stock_lock.acquire()


@app.route("/ready")
def ready():
    return "yes"


@app.route("/lock")
def reserve_stock():
    stock_lock.acquire()


@app.route("/select")
def load_user():
    select.select([database], [], [])


@app.route("/queue")
def await_price():
    queue.Queue().get()


@app.route("/loop")
def ask_others():
    asyncio.run(asyncio.sleep(1000))
