"""mariadb_client.py SOCKET SECRET: prints each request that it made, with the status it got."""

import ctypes
import json
import sys

library = ctypes.CDLL("libmariadb.so.3")
library.mysql_init.restype = library.mysql_stmt_init.restype = ctypes.POINTER(ctypes.c_int)
STRING, VERIFY_SERVER_CERTIFICATE, ENFORCE_TLS = 254, 21, 38


class Binding(ctypes.Structure):
    _fields_ = [("before", ctypes.c_void_p * 2), ("buffer", ctypes.c_char_p),
                ("between", ctypes.c_void_p * 5), ("length", ctypes.c_ulong),
                ("unused", ctypes.c_ulong * 2), ("number", ctypes.c_uint * 2),
                ("type", ctypes.c_int), ("after", ctypes.c_byte * 12)]


socket, secret = (word.encode() for word in sys.argv[1:])
server = library.mysql_init(None)
for option in VERIFY_SERVER_CERTIFICATE, ENFORCE_TLS:
    library.mysql_options(server, option, b"\0")
library.mysql_real_connect(server, None, b"app", None, b"test", 0, socket, ctypes.c_ulong(0))
assert not library.mysql_errno(server), library.mysql_errno(server)
made = [("connect user=app", "ok")]
binding = Binding(buffer=secret, length=len(secret), type=STRING)


def note(text, error):
    made.append((text, str(error) if error else "ok"))
    return not error


def run(text, times=1):
    statement = library.mysql_stmt_init(server)
    library.mysql_stmt_prepare(statement, text.encode(), len(text))
    if note(f"PREPARE {text}", library.mysql_stmt_errno(statement)):
        library.mysql_stmt_bind_param(statement, ctypes.byref(binding))
        for _ in range(times):
            library.mysql_stmt_execute(statement)
            note(text, library.mysql_stmt_errno(statement))
            library.mysql_stmt_store_result(statement)
    library.mysql_stmt_close(statement)


run("select n, s from t where s != ? limit 50", times=3)
run("select ? from absent")
run("insert into t (n) values (?)")
run("do 2")
note("ping", library.mysql_ping(server))
library.mysql_query(server, b'create user eve identified by "%s"' % secret)
note("create user eve identified by ?", library.mysql_errno(server))
library.mysql_close(server)
print(json.dumps(made))
