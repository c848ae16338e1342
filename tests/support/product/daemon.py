"""The real daemon, as a subprocess."""

import contextlib
import re
import subprocess

from tests.support.product.cli import EXECUTABLE, cli_env, grant
from tests.support.product.metrics import Metrics
from tests.support.product.web import get
from tests.support.system.clock_offset import clock_offset_env
from tests.support.system.process import Process


class Daemon(Process):
    """`serve` or `demo` on a free port. It is listening inside a `with` block.

    `folder` is its working directory, and holds its log and, unless `args` say otherwise, its state.
    """

    def __init__(
        self,
        folder,
        *args,
        command="serve",
        env=None,
        clock_offset=0,
        with_config=False,
        executable=EXECUTABLE,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = args[args.index("--state-dir") + 1] if "--state-dir" in args else folder / "state"
        defaults = [] if "--listen" in args else ["--listen", "127.0.0.1:0"]
        if command == "serve" and "--state-dir" not in args:
            defaults += ["--state-dir", self.state_dir]
        if command == "serve":
            grant(*args, with_config=with_config, env=env, cwd=folder, in_use=lambda: self.running)
        super().__init__(
            [executable, command, *defaults, *args],
            folder / "daemon.log",
            env=cli_env(env) | clock_offset_env(clock_offset),
            cwd=folder,
        )

    def __enter__(self):
        try:
            listening = self.wait_for(lambda: re.search(r"Listening on http://(127\.0\.0\.1:\d+)", self.log))
        except BaseException:
            self.kill()
            raise
        self.address = listening[1]
        self.url = f"http://{self.address}"
        return self

    def __exit__(self, *_):
        self.thaw()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.terminate(timeout=5)  # Lets the demo remove its folder.
        self.kill()

    def get(self, path):
        """The response, with `status`, `headers`, `data` and `json()`."""
        return get(self.url + path)

    def metrics(self):
        return Metrics(self._get_ok("/metrics").data.decode())

    def value(self, name, /, **labels):
        return self.metrics().value(name, **labels)

    def total(self, name, /, **labels):
        return self.metrics().total(name, **labels)

    def status(self):
        return self._get_ok("/api/status").json()

    def wait_for_metrics(self, condition, what=None, **options):
        """The first scrape for which `condition(metrics)` holds."""

        def matching_scrape():
            response = self.get("/metrics")
            metrics = Metrics(response.data.decode()) if response.status == 200 else None
            return metrics if metrics and condition(metrics) else None

        matching_scrape.__wrapped__ = condition
        try:
            return self.wait_for(matching_scrape, what, interval=0.1, **options)
        except AssertionError as error:
            if self.running:
                text = self.get("/metrics").data.decode()
                error.add_note("Last scrape:\n" + re.sub(r"(?m)^#.*\n", "", text))
            raise

    def wait_for_value(self, name, expected, /, **labels):
        """The first scrape in which one series has this value. None waits for its absence."""
        return self.wait_for_metrics(
            lambda metrics: metrics.value(name, **labels) == expected, f"{name} {labels} to be {expected}"
        )

    def wait_until_up(self):
        """The first scrape in which every source is up."""
        return self.wait_for_metrics(
            lambda metrics: {sample.value for sample in metrics.find("source_up")} == {1},
            "every source to be up",
        )

    def logged_breaches(self):
        """The (uuid, attempt) of each breach in the log, in order. None where the line does not say."""
        breaches = []
        for line in self.log.splitlines():
            if "Lease breached" in line:
                uuid = re.search(r"\buuid=([0-9a-f-]{36})", line)
                attempt = re.search(r"\battempt=(\d+)", line)
                breaches.append((uuid and uuid[1], attempt and int(attempt[1])))
        return breaches

    def _get_ok(self, path):
        response = self.get(path)
        assert response.status == 200, f"{path} answered {response.status}: {response.data}\n{self.log}"
        return response
