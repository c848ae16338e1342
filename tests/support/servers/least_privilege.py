"""Holds the product to exactly what `grants` prints.

A guarded server's URL names a user who may do nothing, and its administrator has a password that the URL
lacks. Each run of the product is first given what `grants` prints for its settings. At the end, the
server's own record of that user must show no refusal, write or lock.
"""

import re
import threading
from abc import ABC, abstractmethod
from collections import defaultdict

MONITOR_USER, MONITOR_PASSWORD = "queue_monitor", "test-monitor-password"
MONITOR_LOGIN = f"{MONITOR_USER}:{MONITOR_PASSWORD}@"

_TITLE = re.compile(r"(?:#|--) (?P<kind>.+?) o[nf] (?P<server>.+?)(?:, databases? (?P<database>.*))?")
_guards = []
_granting = threading.Lock()


class Guard(ABC):
    """The monitoring user of one server. `names` are the names that settings may use for the server."""

    def __init__(self, server):
        self.server = server
        self.names = {server.address, f"localhost:{server.port}"}
        self.passwords = {}
        self._granted = {}
        self._runs = {}

    def start(self):
        self.add_user(MONITOR_USER, MONITOR_PASSWORD)
        _guards.append(self)

    def add_user(self, user, password):
        """For a test that needs a login of its own. It is granted and checked like the first."""
        self._create_user(user, password)
        self.passwords[user] = password

    def end(self):
        _guards.remove(self)
        self.check()

    def check(self):
        offences = self.offences()
        assert not offences, f"{MONITOR_USER} did more than read what `grants` allows: {offences}"

    def answers_to(self, kind, server):  # noqa: ARG002 - for subclasses
        return server in self.names

    def statements_of(self, printed):
        return statements_in(printed)

    def grant(self, database, statements, in_use):
        old = self._granted.get(database, [])
        if statements != old:
            assert not any(run() for run in self._runs.get(database, ())), (
                f"Two runs with other settings cannot both have exactly their grants:\n{old}\n{statements}"
            )
        self._replace(database, old, statements)
        self._granted[database] = statements
        self._runs.setdefault(database, []).append(in_use)

    def granted(self, database):
        return self._granted.get(database, [])

    @abstractmethod
    def offences(self):
        """What the server has recorded against the user since this was last asked."""

    def _for_each_user(self, statements):
        return [each.replace(MONITOR_USER, user) for user in self.passwords for each in statements]

    @abstractmethod
    def _create_user(self, user, password): ...

    @abstractmethod
    def _replace(self, database, old, new): ...


def any_server_is_guarded():
    return bool(_guards)


def statements_in(text):
    """An indented line continues the statement above it."""
    statements = re.split(r"\n(?! )", text)
    return [each for each in statements if each and not each.startswith(("#", "--"))]


def apply_grants(text, in_use=lambda: False):
    """Runs the output of `grants` on the guarded servers that it names. They last while `in_use()`."""
    wanted = defaultdict(list)
    for part in text.split("\n\n"):
        title = _TITLE.fullmatch(part.partition("\n")[0])
        for guard in _guards if title else ():
            if guard.answers_to(title["kind"], title["server"]):
                wanted[guard, title["database"]] += guard.statements_of(part)
    with _granting:
        for (guard, database), statements in wanted.items():
            guard.grant(database, statements, in_use)
