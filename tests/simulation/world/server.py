"""What the models of Redis and of a database share: a clock, and ways to be out of reach."""

import math

_RETRY_SECONDS = 0.05


class RefusedError(Exception):
    """Nothing listens on the server's port."""


class SilenceError(Exception):
    """The server has not answered in time."""


class Server:
    def __init__(self, loop):
        self.loop = loop
        self.clock_offset = 0
        self.running = True
        self.frozen_until = -math.inf
        # Only the exporter's own link. "refused" and "silent" are the two ways for it to be cut.
        self.link = "up"
        self.round_trip = 0

    @property
    def time(self):
        return self.loop.now + self.clock_offset

    @property
    def available(self):
        return self.running and self.loop.now >= self.frozen_until

    def stop(self):
        self.running = False

    def start(self):
        self.running = True

    def reach(self):
        """A call of the app, which has no time limit."""
        while self.loop.now < self.frozen_until:
            self.loop.sleep(self.frozen_until - self.loop.now)
        if not self.running:
            raise RefusedError

    def reach_from_exporter(self, timeout):
        give_up_at = self.loop.now + timeout
        self.loop.sleep(self.round_trip)
        while self.link == "silent" or self.loop.now < self.frozen_until:
            if self.loop.now >= give_up_at:
                raise SilenceError
            self.loop.sleep(_RETRY_SECONDS)
        if not self.running or self.link == "refused":
            raise RefusedError
