"""libpq_client.py PORT SECRET: prints each request that it made, with the status that libpq got."""

import ctypes
import json
import sys

library = ctypes.CDLL("libpq.so.5")
for name in ("connectdb", "exec", "execParams", "prepare", "execPrepared", "getResult"):
    getattr(library, f"PQ{name}").restype = ctypes.POINTER(ctypes.c_int)
library.PQresultErrorField.restype = ctypes.c_char_p
COPY_IN, PIPELINE_ABORTED = 4, 11

port, secret = sys.argv[1:]
server = library.PQconnectdb(
    f"host=127.0.0.1 port={port} user=test dbname=postgres gssencmode=disable".encode())
made = [("ask for encryption", "declined"), ("connect user=test database=postgres", "ok")]
parameters = (ctypes.c_char_p * 1)(secret.encode())


def note(text, result):
    if library.PQresultStatus(result) == COPY_IN:
        library.PQputCopyData(server, b"1\n2\n", 4)
        library.PQputCopyEnd(server, None)
        result = library.PQgetResult(server)
        library.PQgetResult(server)
    code = library.PQresultErrorField(result, ord("C"))
    is_skipped = library.PQresultStatus(result) == PIPELINE_ABORTED
    made.append((text, code.decode() if code else "skipped" if is_skipped else "ok"))


def simple(text, shown=None):
    note(shown or text, library.PQexec(server, text.encode()))


def extended(text, send=library.PQexecParams):
    return send(server, text.encode(), int("$1" in text), None, parameters, None, None, 0)


simple("CREATE TEMP TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
simple("SELECT * FROM absent")
simple("SELECT 1; DO $$ BEGIN RAISE NOTICE 'note'; END $$; SELECT 1 / 0")
simple("LISTEN news; NOTIFY news")
simple("")
simple("SELECT repeat('x', 100) FROM generate_series(1, 20000)")
simple(f"ALTER USER test PASSWORD '{secret}'", "ALTER USER test PASSWORD ?")
for text in "SELECT $1::int", "COPY t FROM STDIN", "INSERT INTO t VALUES (1)", "COPY t TO STDOUT":
    note(text, extended(text))
while library.PQgetCopyData(server, ctypes.byref(ctypes.c_char_p()), 0) > 0:
    pass
simple("TRUNCATE t; COPY t FROM STDIN")
note("PREPARE SELECT length($1)",
     library.PQprepare(server, b"named", b"SELECT length($1)", 0, None))
note("PREPARE SELEC", library.PQprepare(server, b"other", b"SELEC", 0, None))
note("SELECT length($1)", library.PQexecPrepared(server, b"named", 1, parameters, None, None, 0))

library.PQenterPipelineMode(server)
batches = [["SELECT 1", "SELECT 2 / 0", "SELECT 3", "SELECT 4"], ["SELECT 5"]]
for batch in batches:
    for text in batch:
        extended(text, library.PQsendQueryParams)
    library.PQpipelineSync(server)
for batch in batches:
    for text in batch:
        note(text, library.PQgetResult(server))
        library.PQgetResult(server)
    library.PQgetResult(server)
library.PQfinish(server)
print(json.dumps(made))
