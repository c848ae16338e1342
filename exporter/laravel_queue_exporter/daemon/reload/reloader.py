"""Reads the settings again on SIGHUP and after a deploy, on a thread of its own."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from laravel_queue_exporter.alerting.links import base_url_of
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.daemon.reload.deploy_watch import DeployWatch
from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.model.errors import SettingsError, UserError
from laravel_queue_exporter.model.settings import AppFolder, Application, Settings
from laravel_queue_exporter.model.text import unseen_text

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2
_NEED_A_RESTART = ("listen", "state_dir")


class Reloader:
    """`port` is the one that was bound."""

    def __init__(self, monitor: Monitor, load: Callable[[], Settings], port: int) -> None:
        self.task = daemon_task("reload", self._check)
        self._monitor = monitor
        self._load = load
        self._port = port
        self._asked = False
        self._watch = DeployWatch()
        self._adopt(monitor.settings)

    def ask(self) -> None:
        self._asked = True
        self.task.wake()

    def _check(self) -> float:
        asked = self._asked
        if asked or self._watch.is_due(time.monotonic()):
            self._asked = False
            self._reload(asked=asked)
        return _CHECK_SECONDS

    def _reload(self, *, asked: bool) -> None:
        old, cause = self._monitor.settings, "on SIGHUP" if asked else "after a change to the app's files"
        try:
            new = self._load()
            _refuse_another_scheme(old, new)
            if not asked:
                _refuse_if_half_deployed(old, new)
            fixed = [name for name in _NEED_A_RESTART if getattr(old, name) != getattr(new, name)]
            new = _with_fixed_settings(old, new)
            self._monitor.reload(new, base_url_of(new, self._port))
        except UserError as error:
            why = "; ".join(str(error).splitlines())
            log.error(  # noqa: TRY400 - no bug, so no traceback
                "The settings were not reloaded %s. The old ones are still in use. Cause: %s", cause, why
            )
            self._monitor.note_refused_reload(why)
            return
        except Exception:
            self._monitor.note_refused_reload("The reload failed. See the exporter's log.")
            raise
        self._adopt(new, old)
        if fixed:
            log.warning("%s cannot change without a restart", " and ".join(fixed))
        log.info("The settings were reloaded %s", cause)

    def _adopt(self, settings: Settings, before: Settings | None = None) -> None:
        self._watch.follow(app.folder for app in settings.applications if app.folder)
        logged = {unread for app in (before.applications if before else ()) for unread in app.unread}
        for unread in (unread for app in settings.applications for unread in app.unread):
            if unread not in logged:
                level = logging.WARNING if unread.connection else logging.INFO
                log.log(level, "%s", unseen_text(unread.what, unread.why))


def _with_fixed_settings(old: Settings, new: Settings) -> Settings:
    kept = {origin.name: origin for origin in old.origins if origin.name in _NEED_A_RESTART}
    origins = tuple(kept.get(origin.name, origin) for origin in new.origins)
    return replace(new, listen=old.listen, state_dir=old.state_dir, origins=origins)


def _refuse_another_scheme(old: Settings, new: Settings) -> None:
    """Applying the rest could send new passwords in the clear."""
    if new.web.scheme != old.web.scheme:
        raise SettingsError("TLS cannot be turned on or off without a restart")


def _refuse_if_half_deployed(old: Settings, new: Settings) -> None:
    """Nobody asked for this reload, so it must not end the monitoring of anything."""
    by_path = {app.folder.path: (app, app.folder) for app in old.applications if app.folder}
    signs: list[str] = []
    for app in new.applications:
        if app.folder and app.folder.path in by_path:
            old_app, old_folder = by_path[app.folder.path]
            signs += [*_broken_files(old_folder, app.folder), *_lost_connections(old_app, app)]
    if signs:
        raise SettingsError(f"{'; '.join(signs)}. If the deploy is complete, send SIGHUP")


def _broken_files(old: AppFolder, new: AppFolder) -> Iterator[str]:
    before, after = old.facts.config, new.facts.config
    known = {(problem.place.file, problem.why) for problem in before.problems}
    yield from (f"{one.place}: {one.why}" for one in after.problems if (one.place.file, one.why) not in known)
    if (before.env_file or before.config_cache) and not (after.env_file or after.config_cache):
        yield f"{new.path} has no .env or config cache"


def _lost_connections(old: Application, new: Application) -> Iterator[str]:
    if new.foreign_connections - old.foreign_connections and new.is_watchable:
        return  # No half-written file names another driver: the app has moved its jobs.
    watched = {connection.name for connection in old.connections}
    yield from (
        unseen_text(one.what, one.why).removesuffix(".") for one in new.unread if one.connection in watched
    )
    if (old.connections and not new.connections) or (old.is_watchable and not new.is_watchable):
        yield f"{new.name} has no queue to watch"
