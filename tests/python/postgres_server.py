"""A PostgreSQL server on loopback, which all tests of a session share, and a fresh database in it for each.

A test module sets `pytest_plugins = ["postgres_server"]` to get the fixture `database`, whose `settings` are for the
connector.
"""

import atexit
import contextlib
import functools
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from servers import Server, free_port, wait_until

# Only the user `guarded` needs a password.
_ACCESS = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
_SETTINGS = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "wal_level": "logical", "fsync": "off"}
_numbers = itertools.count()


def program(name):
    """Of the latest version that is installed."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return folders[-1].with_name(name) if folders else name


class PostgresServer(Server):
    """`settings` are the server's, and replace the ones above."""

    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="thalweg-postgres-"))
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # The server refuses to run as root.
            owner = pwd.getpwnam("postgres")
            os.chown(self.folder, owner.pw_uid, owner.pw_gid)
            options |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        initdb = [program("initdb"), "--no-sync", "--username=postgres", "--encoding=UTF8", "--locale=C", self.folder]
        subprocess.run(initdb, check=True, capture_output=True, timeout=120, **options)
        (self.folder / "pg_hba.conf").write_text(_ACCESS)
        port = free_port()
        flags = [f"--{name}={value}" for name, value in (_SETTINGS | settings | {"port": port}).items()]
        super().__init__([program("postgres"), "-D", self.folder, *flags], port, **options)

    def is_ready(self):
        with contextlib.suppress(psycopg.OperationalError):
            return Database(self, "postgres").query("SELECT true")

    def stop(self, signal=signal.SIGINT):
        """SIGINT shuts it down in good order. SIGQUIT is as a crash."""
        super().stop(signal)

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)


class Database:
    def __init__(self, server, name):
        self.server = server
        self.settings = {"host": "127.0.0.1", "port": server.port, "user": "postgres", "dbname": name}

    def connect(self):
        return psycopg.connect(**self.settings, autocommit=True)

    def execute(self, script):
        """Runs statements as one transaction."""
        with self.connect() as connection:
            connection.execute(script)

    def query(self, sql, *parameters):
        with self.connect() as connection:
            return connection.execute(sql, parameters or None).fetchall()


@functools.cache
def shared_server():
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(PostgresServer())


@pytest.fixture
def database():
    server = shared_server()
    if server.process.poll() is not None:
        server.start()
    main = Database(server, "postgres")
    # The server has room for only a few slots.
    unused_slots = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active"
    wait_until(lambda: main.query(unused_slots) == [])
    name = f"test{next(_numbers)}"
    main.execute(f"CREATE DATABASE {name}")
    return Database(server, name)
