"""Loopback ports that stay ours while their server is stopped."""

import random
import socket

# Below Linux's ephemeral range, so that no outgoing connection takes one.
_PORTS = range(20000, 32000)


class ReservedPort:
    """A TCP port that nothing listens on yet.

    The UDP port of the same number is held as a lock against other test processes.
    """

    def __init__(self):
        for number in random.SystemRandom().sample(_PORTS, 200):
            lock = socket.socket(type=socket.SOCK_DGRAM)
            try:
                lock.bind(("127.0.0.1", number))
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", number))
            except OSError:
                lock.close()
            else:
                self.number, self._lock = number, lock
                return
        raise RuntimeError("No free port on 127.0.0.1")

    def close(self):
        self._lock.close()
