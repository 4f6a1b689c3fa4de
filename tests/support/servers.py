"""Throwaway nginx, PostgreSQL and MariaDB servers on loopback."""

import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .processes import LIMIT, start, wait_for
from .redis import free_port, listening

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  log_format timed escape=none '$request_method $request_uri $status $remote_port $request_time';
  server {{ listen 127.0.0.1:{}; root .; {} }}
}}
"""


class Nginx:
    """One process that serves one small file. `directives` go in its server's block."""

    def __init__(self, directives: str = "") -> None:
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory()
        self.root = Path(self._folder.name)
        (self.root / "nginx.conf").write_text(NGINX_CONFIG.format(self.port, directives))
        (self.root / "index.html").write_text("a line of text\n" * 64)
        self.process = start("nginx", "-p", self._folder.name, "-e", "stderr", "-c", "nginx.conf")
        self.pid = self.process.pid
        wait_for(lambda: listening(self.port), "nginx to listen")

    def benchmark(self) -> float:
        """Requests a second, from 50 connections of wrk for a second."""
        command = "wrk", "-t1", "-c50", "-d1s", f"http://127.0.0.1:{self.port}/index.html"
        text = subprocess.check_output(command, text=True, timeout=LIMIT)
        assert "Non-2xx" not in text, text
        return float(re.findall(r"Requests/sec:\s+([\d.]+)", text)[0])

    def __enter__(self) -> "Nginx":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.end()
        self._folder.cleanup()


class Postgres:
    def __init__(self, *options: str) -> None:
        self._tools = Path(shutil.which("initdb") or "initdb").resolve().parent
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")
        folder, port = self._folder.name, free_port()
        shutil.chown(folder, "nobody")
        subprocess.run([self._tools / "initdb", "--no-sync", "-Atrust", "-Utest", "data"],
                       check=True, capture_output=True, user="nobody", cwd=folder)
        self.log = Path(folder, "log")
        with self.log.open("w") as log:
            self.process = start(self._tools / "postgres", "-Ddata", "-h127.0.0.1", f"-p{port}",
                                 "-k", "", "-F", *options, user="nobody", cwd=folder, stderr=log)
        self.pid, self.port = self.process.pid, port
        self._place = ["-h127.0.0.1", f"-p{port}", "-Utest", "postgres"]
        self.psql = [str(self._tools / "psql"), "-XAtq", *self._place]
        wait_for(lambda: not subprocess.run([*self.psql, "-cselect"],
                                            capture_output=True).returncode)

    def pgbench(self, *options: str) -> list[str]:
        return [str(self._tools / "pgbench"), *options, *self._place]

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        # Its backends leave the process group, so it must end them itself.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        self._folder.cleanup()


class MariaDb:
    """It has no accounts, and logs every statement with its time."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")
        folder = self._folder.name
        self.socket, self.log = f"{folder}/socket", Path(folder, "slow.log")
        self.process = start(
            "mariadbd", "--no-defaults", "--user=root", f"--datadir={folder}", "--skip-networking",
            f"--socket={self.socket}", "--skip-grant-tables", "--skip-innodb", "--slow-query-log",
            "--default-storage-engine=myisam", f"--slow-query-log-file={self.log}",
            "--long-query-time=0", "--max-allowed-packet=64M", "--skip-ssl",
            stderr=subprocess.DEVNULL)
        self.pid = self.process.pid
        self.client = ["mariadb", "--no-defaults", "--skip-ssl", f"--socket={self.socket}"]
        wait_for(lambda: not subprocess.run([*self.client, "-e", "create database test"],
                                            capture_output=True).returncode)

    def __enter__(self) -> "MariaDb":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.end()
        self._folder.cleanup()
