"""A throwaway Redis server on loopback."""

import socket
import subprocess

from .processes import LIMIT, start, wait_for


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def server_command(port: int) -> list[str]:
    return ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Redis:
    def __init__(self) -> None:
        self.port = free_port()
        self.process = start(*server_command(self.port), stdout=subprocess.DEVNULL)
        self.pid = self.process.pid
        wait_for(lambda: listening(self.port), "Redis to listen")

    def _client(self, name: str, *arguments: object) -> str:
        command = [name, "-h", "127.0.0.1", "-p", str(self.port), *map(str, arguments)]
        return subprocess.check_output(command, text=True, timeout=LIMIT).strip()

    def command(self, *words: object) -> str:
        return self._client("redis-cli", *words)

    def benchmark(self, requests: int, clients: int = 50) -> float:
        """Sends this many SETs; returns requests a second."""
        table = self._client("redis-benchmark", "-t", "set", "-n", requests, "-c", clients, "--csv")
        return float(table.splitlines()[-1].split(",")[1].strip('"'))

    def __enter__(self) -> "Redis":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.end()
