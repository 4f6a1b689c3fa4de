"""For gunicorn."""

import os
import sys
import threading

import flask

from marks import mark, stack_from, tell

app = flask.Flask(__name__)


@app.route("/mark")
def marked():
    mark()
    return "done"


@app.route("/hang")
def hang():
    lock = threading.Lock()
    with lock:
        tell(f"/hang/{os.getpid()}", stack_from(sys._getframe())), lock.acquire()
