"""Keeps the connections to one of our ports few, so that idle ones cannot use up the process's files.

A full port makes room for a newcomer by cutting the connection that has been idle longest. Idle means that we wait for
the other side, which may send nothing, a part of a request, or a byte now and then.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from math import inf

BACKLOG = 1024
"""Newcomers wait in the system's queue, where they cost us no file."""

_GRACE = 0.2
"""Seconds that a connection may idle though the port is full, or a crowd of real clients would cut each other."""
_WORKING = inf


def share_of_files(share: float, most: int) -> int:
    """How many connections may be open, if they are to take only this share of the process's limit of files."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return most if limit < 0 else max(1, min(most, int(limit * share)))


class Connections:
    """Safe from any thread. To cut a connection wakes whoever reads or writes it, and they close it."""

    def __init__(self, most: int, patience: float) -> None:
        self._most, self._patience = most, patience
        self._idle_since: dict[socket.socket, float] = {}
        self._lock = threading.Lock()

    def admit(self, connection: socket.socket) -> bool:
        """False means that there is no room yet."""
        with self._lock:
            if len(self._idle_since) >= self._most:
                self._cut_overdue()
            if len(self._idle_since) >= self._most:
                longest = min(self._idle_since, key=self._idle_since.__getitem__)
                if time.monotonic() - self._idle_since[longest] < _GRACE:
                    return False
                self._cut(longest)
            self._idle_since[connection] = time.monotonic()
            return True

    def working(self, connection: socket.socket) -> None:
        """The other side waits for us, so it is not cut until it is `idle` again."""
        self._set(connection, _WORKING)

    def idle(self, connection: socket.socket) -> None:
        """We wait for the other side, counting from now."""
        self._set(connection, time.monotonic())

    def tend(self) -> None:
        """Cut those that have been idle for longer than our patience."""
        with self._lock:
            self._cut_overdue()

    def forget(self, connection: socket.socket) -> None:
        """Another thread than the one that cuts calls this before it closes, as the file's number is then reused."""
        with self._lock:
            self._idle_since.pop(connection, None)

    def _set(self, connection: socket.socket, since: float) -> None:
        with self._lock:
            if connection in self._idle_since:
                self._idle_since[connection] = since

    def _cut_overdue(self) -> None:
        overdue = time.monotonic() - self._patience
        for connection, since in list(self._idle_since.items()):
            if since < overdue or connection.fileno() < 0:
                self._cut(connection)

    def _cut(self, connection: socket.socket) -> None:
        del self._idle_since[connection]
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
