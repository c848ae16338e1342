"""Keeps guesses out of the settings.

With no .env and no config cache, an app gets its variables from whatever starts it. The default of an
`env()` call is then only a guess, and a guess must raise no alert.
"""

import re
from dataclasses import replace
from functools import cache
from typing import TypeVar

from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Fact, Place, Unknown

T = TypeVar("T")

_READS_A_VARIABLE = re.compile(r"env\s*\(|\$_ENV|\$_SERVER|Env::get", re.IGNORECASE)
_WHY = "it may be set by a variable, and there is no .env or config cache; pass the variables with --env-file"


class GuessFilter:
    """Makes a value unknown if it is a guess, which it is if the PHP that sets it reads a variable."""

    def __init__(self, facts: AppFacts) -> None:
        files = AppFiles(facts.config.folder)
        self._variables_unknown = facts.config.env_file is None and facts.config.config_cache is None
        self._lines = cache(lambda file: (files.read_text(file) or "").split("\n"))

    def written(self, fact: Fact[T]) -> Fact[T]:
        """Filters a value whose default is a constant, so it is not a guess when no file sets it."""
        return self.configured(fact) if fact.places else fact

    def configured(self, fact: Fact[T], *, whole_file: bool = False) -> Fact[T]:
        """Filters a value that the framework's own config reads from a variable.

        An address is built from several lines, so its `whole_file` is searched for variables.
        """
        if isinstance(fact, Unknown) or not self._variables_unknown:
            return fact
        is_guess = not fact.places or any(
            self._reads_a_variable(place, whole_file=whole_file) for place in fact.places
        )
        return Unknown(_WHY, fact.places) if is_guess else fact

    def removed_from(self, facts: AppFacts) -> AppFacts:
        """The facts without guesses about which connections are in use, or about what their workers do."""
        config = facts.config
        # Which of Horizon's supervisors run depends on the environment's name.
        environment = self.configured(config.horizon.environment) if config.horizon else None

        def connection_of(worker: Worker) -> Fact[str]:
            if worker.command == "horizon:supervisor" and isinstance(environment, Unknown):
                return environment
            return self.configured(worker.connection)

        workers = (
            replace(
                worker,
                connection=connection_of(worker),
                queues=self.written(worker.queues),
                timeout=self.written(worker.timeout),
                tries=self.written(worker.tries),
            )
            for worker in facts.workers
        )
        config = replace(config, default_connection=self.configured(config.default_connection))
        return replace(facts, config=config, workers=tuple(workers))

    def _reads_a_variable(self, place: Place, *, whole_file: bool) -> bool:
        if not place.file.endswith(".php"):
            return False
        lines = self._lines(place.file)
        return any(map(_READS_A_VARIABLE.search, lines if whole_file else lines[place.line - 1 : place.line]))
