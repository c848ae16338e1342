"""The monitoring user of a Redis server."""

import re

from tests.support.servers.least_privilege import MONITOR_USER, Guard
from tests.support.system.programs import run_program


class RedisGuard(Guard):
    """The user cannot write, and `ACL LOG` has every attempt that was refused.

    A test that puts another app's keys in view names them in `foreign_keys`, a regular expression.
    """

    def __init__(self, server, *, is_sentinel):
        super().__init__(server)
        self.names.add(str(server.socket_path))
        self.foreign_keys = None
        self._is_sentinel = is_sentinel
        self._is_redis_6 = False
        self._rules = []
        self._refusals = set()

    @property
    def config_lines(self):
        """The users as they are now, for a server that starts."""
        rules = " ".join(rule.removeprefix(f"ACL SETUSER {MONITOR_USER} ") for rule in self._rules)
        return "".join(f"user {user} on >{password} {rules}\n" for user, password in self.passwords.items())

    def answers_to(self, kind, server):
        return ("Sentinels" in kind) == self._is_sentinel and server in self.names

    def statements_of(self, printed):
        older = re.findall("On Redis 6, use this instead: (.*)", printed) if self._is_redis_6 else []
        return older or super().statements_of(printed)

    def note_refusals(self):
        """Saves the entries of the ACL log, which is lost when the process ends."""
        if self.server.process.running and not self.server.process.frozen:
            entries = self.server.client.acl_log(128)
            self._refusals |= {(e["reason"], e["object"]) for e in entries if e["username"] in self.passwords}
            self.server.client.acl_log_reset()

    def offences(self):
        self.note_refusals()
        refusals, self._refusals = self._refusals, set()
        return sorted(refusal for refusal in refusals if not self._expected(*refusal))

    def _expected(self, reason, name):
        if reason == "key":
            return self.foreign_keys is not None and re.match(self.foreign_keys, name)
        # Only a refusal shows that CONFIG was not granted.
        return reason == "auth" or name in {"config|get", "config"}

    def _create_user(self, user, password):
        self._is_redis_6 = self.server.client.info("server")["redis_version"].startswith("6.")
        self.server.client.execute_command("ACL SETUSER", user, "on", f">{password}")

    def _replace(self, _database, _old, new):
        """Runs the rule through redis-cli, to test its quoting. The rule removes all other permissions."""
        self._rules, new = new, self._for_each_user(new)
        if self.server.process.running and not self.server.process.frozen:
            login = ("-s", self.server.socket_path, "--pass", self.server.password, "--no-auth-warning")
            assert run_program("redis-cli", *login, input="\n".join(new)).split() == ["OK"] * len(new)
