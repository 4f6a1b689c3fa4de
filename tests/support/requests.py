"""What the tests of --report requests share."""

import re

REPORT = ("--report", "requests")
AS_JSON = (*REPORT, "--format", "json")


def requests_of(result, **fields):
    """Those of a trace that lacks nothing, in the order that they began."""
    assert not result.json("incomplete")
    return [request for request in sorted(result.json("request"), key=lambda r: int(r["time_ns"]))
            if fields.items() <= request.items()]


def outcomes(requests):
    return [(request["request"], request["status"]) for request in requests]


def rows_of(result):
    """The table's rows: TOOK, COUNT, STATUS, PEER and REQUEST."""
    heading, *lines = result.text.splitlines()
    status, peer, request = (heading.index(name) for name in ("STATUS", "PEER", "REQUEST"))
    return [(re.split(r"  +", line.strip())[0], int(line[:status].split()[-1]),
             line[status:peer].strip(), line[peer:request].strip(), line[request:])
            for line in lines]
