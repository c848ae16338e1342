"""The monitoring user of a Redis server."""

import re

from tests.support.least_privilege import MONITOR_PASSWORD, MONITOR_USER, Guard
from tests.support.programs import run_program

_LOGIN = f"ACL SETUSER {MONITOR_USER} on >{MONITOR_PASSWORD}"


class RedisGuard(Guard):
    """The user cannot write, and `ACL LOG` has every attempt that was refused.

    A test that puts another app's keys in view names them in `foreign_keys`, a regular expression.
    """

    def __init__(self, server, *, is_sentinel):
        super().__init__(server)
        self.names.add(str(server.socket_path))
        self.foreign_keys = None
        self._is_sentinel = is_sentinel
        self._rules = [_LOGIN]
        self._refusals = set()

    @property
    def config_line(self):
        """The user as it is now, for a server that starts."""
        rules = (rule.removeprefix(f"ACL SETUSER {MONITOR_USER} ") for rule in self._rules)
        return f"user {MONITOR_USER} {' '.join(rules)}"

    def answers_to(self, kind, server):
        return ("Sentinels" in kind) == self._is_sentinel and server in self.names

    def note_refusals(self):
        """The log does not outlast the process."""
        if self.server.process.running and not self.server.process.frozen:
            entries = self.server.client.acl_log(128)
            self._refusals |= {(e["reason"], e["object"]) for e in entries if e["username"] == MONITOR_USER}
            self.server.client.acl_log_reset()

    def offences(self):
        self.note_refusals()
        refusals, self._refusals = self._refusals, set()
        return sorted(refusal for refusal in refusals if not self._expected(*refusal))

    def _expected(self, reason, name):
        if reason == "key":
            return self.foreign_keys is not None and re.match(self.foreign_keys, name)
        # Only a refusal shows that CONFIG was not granted.
        return reason == "auth" or name == "config|get"

    def _replace(self, _database, _old, new):
        """Through redis-cli, whose quoting the rule must fit. The rule itself takes away all else."""
        self._rules = [_LOGIN, *new]
        if self.server.process.running and not self.server.process.frozen:
            login = ("-s", self.server.socket_path, "--pass", self.server.password, "--no-auth-warning")
            assert run_program("redis-cli", *login, input="\n".join(new)).split() == ["OK"] * len(new)
