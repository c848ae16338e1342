"""A private `redis-server` on loopback that lasts as long as the demo."""

import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from laravel_queue_exporter.demo.ports import free_port
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import UserError

_HOST = "127.0.0.1"
_START_SECONDS = 10


@contextmanager
def private_redis(folder: Path) -> Iterator[tuple[RedisAddress, Redis]]:
    """Yields the server's address and a client that decodes its replies."""
    program = shutil.which("redis-server")
    if program is None:
        raise UserError(
            "--redis needs redis-server, which is not on the PATH."
            " Install it (apt install redis-server), or leave out --redis to use SQLite."
        )
    # It has a password, because other users of this machine can reach loopback too.
    address = RedisAddress(host=_HOST, port=free_port(_HOST), password=secrets.token_hex(16))
    config, log = folder / "redis.conf", folder / "redis.log"
    config.write_text(f'bind {_HOST}\nport {address.port}\nrequirepass {address.password}\nsave ""\n')

    with log.open("wb") as output:
        # It runs in its own session, so that Ctrl-C does not stop it while the workers still use it.
        server = subprocess.Popen(  # noqa: S603 - no argument comes from the user
            [program, config], cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        with _client(address) as client:
            _wait_until_ready(server, client, log)
            yield address, client
    finally:
        server.kill()  # It has nothing to save.
        server.wait()


def _client(address: RedisAddress) -> Redis:
    return Redis(
        address.host,
        address.port,
        password=address.password,
        decode_responses=True,
        socket_timeout=2,
        retry=Retry(NoBackoff(), 0),
    )


def _wait_until_ready(server: subprocess.Popen[bytes], client: Redis, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(RedisError):
            client.ping()
            return
        time.sleep(0.02)
    last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise UserError(f"redis-server did not start: {last_line or 'it printed nothing'}")
