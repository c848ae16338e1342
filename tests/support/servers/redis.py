"""A private redis-server."""

import re

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.servers.certificates import create_certificates
from tests.support.servers.least_privilege import MONITOR_LOGIN
from tests.support.servers.redis_guard import RedisGuard
from tests.support.servers.server import Server
from tests.support.system.programs import find_program
from tests.support.system.waiting import DEADLINE_SECONDS

ADMIN_PASSWORD = "test-redis-password"


class RedisServer(Server):
    """Listens at `url` and on the Unix socket `socket_path`. `args` go to redis-server.

    With `tls`, `url` is `rediss://` and `certificates` has the files.
    With `guarded`, `url` is the monitoring user's, and `password` the app's and the administrator's.
    """

    program = "redis-server"

    def __init__(self, *args, password=None, tls=False, guarded=False):
        super().__init__()
        self.args = args
        self.password = password or (ADMIN_PASSWORD if guarded else None)
        self.certificates = create_certificates(self.folder) if tls else None
        self.socket_path = self.folder / "redis.sock"
        login = f":{password}@" if password else ""
        if guarded:
            self.guard, login = RedisGuard(self, is_sentinel="--sentinel" in args), MONITOR_LOGIN
        self.url = f"{'rediss' if tls else 'redis'}://{login}{self.address}/0"
        self._clients = []
        self.client = self.connect()

    def connect(self, db=0):
        """A client that returns text. It uses the socket, so it works with TLS too."""
        client = redis.Redis(
            unix_socket_path=str(self.socket_path),
            db=db,
            password=self.password,
            decode_responses=True,
            protocol=2,
            driver_info=None,
            socket_timeout=DEADLINE_SECONDS,
            retry=Retry(NoBackoff(), 1),  # Once, for a connection that a restart has closed.
        )
        self._clients.append(client)
        return client

    def start(self):
        if self.guard:
            config = self.folder / "redis.conf"
            config.write_text(re.sub(r"(?m)^user .*\n", "", config.read_text()) + self.guard.config_lines)
        super().start()

    def stop(self):
        self._note_refusals()
        super().stop()

    def kill(self):
        self._note_refusals()
        super().kill()

    def close(self):
        self.guard = None
        for client in self._clients:
            client.close()
        super().close()

    def _note_refusals(self):
        if self.guard:
            self.guard.note_refusals()

    def _prepare(self):
        lines = [f"bind {self.host}", f"unixsocket {self.socket_path}", 'save ""']
        if self.password:
            lines += [f'requirepass "{self.password}"', f'masterauth "{self.password}"']
        if self.certificates:
            lines += [
                "port 0",
                f"tls-port {self.port}",
                f"tls-ca-cert-file {self.certificates.ca_file}",
                f"tls-cert-file {self.certificates.cert_file}",
                f"tls-key-file {self.certificates.key_file}",
                "tls-auth-clients no",
            ]
        else:
            lines.append(f"port {self.port}")
        (self.folder / "redis.conf").write_text("\n".join(lines) + "\n")

    def _command(self):
        return [find_program(self.program), self.folder / "redis.conf", *self.args]

    def _answers(self):
        try:
            self.client.ping()
        except (redis.AuthenticationError, redis.ResponseError):
            return True  # A refusal is an answer: `args` may have locked the default user out.
        except redis.ConnectionError:
            return False
        return True
