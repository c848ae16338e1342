"""Separates this app's programs from those of other sites on the same server."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from laravel_queue_exporter.app_folder.workers.reader import Start
from laravel_queue_exporter.model.app_config import AppConfig
from laravel_queue_exporter.model.app_workers import Deployment
from laravel_queue_exporter.model.facts import Unknown, value_of

# Under any other manager, paths are inside a container.
_ON_A_SERVER = frozenset({"supervisor", "systemd", "scheduler", "script"})
_RELEASE = re.compile(r"/(releases/[^/]+|current)(?=/|$)")
_GENERIC_NAMES = frozenset({"", "app", "backend", "html", "laravel", "src", "srv", "var", "www"})


def own_starts(starts: Sequence[Start], config: AppConfig) -> tuple[list[Start], list[Unknown]]:
    """The starts that run this app, and the reason wherever it is unclear which site is this app."""
    by_deployment: dict[Deployment | None, dict[str, list[Start]]] = defaultdict(lambda: defaultdict(list))
    present: set[str] = set()
    for start in starts:
        deployment, folder = start.program.launch.deployment, start.call.folder
        if folder and deployment.manager in _ON_A_SERVER:
            site = _site_of(folder)
            # Each of the app's own deployments may put it somewhere else.
            by_deployment[None if start.is_outside_the_app else deployment][site].append(start)
            if os.path.exists(f"{folder}/artisan"):  # noqa: PTH110 - Path.exists raises when access is denied
                present.add(site)
    dropped: list[Start] = []
    unknowns: list[Unknown] = []
    for own_deployment, by_site in by_deployment.items():
        if own_deployment and len(by_site) == 1:
            continue
        own = _own_site(by_site, present, config)
        others = [start for site, found in by_site.items() if site != own for start in found]
        dropped += others
        if own is None:
            unknowns.append(Unknown(_why_none(by_site, present), tuple(start.call.place for start in others)))
    dropped_ids = set(map(id, dropped))
    return [start for start in starts if id(start) not in dropped_ids], unknowns


def _own_site(sites: Collection[str], present: Collection[str], config: AppConfig) -> str | None:
    here = _site_of(str(config.folder))
    if here in sites:
        return here
    absent = [site for site in sites if site not in present]
    if len(sites) == 1:
        return next(iter(absent), None)
    names = {_letters(_name_of(here)), _letters(value_of(config.name) or "")} - _GENERIC_NAMES
    whole = [site for site in absent if _letters(_name_of(site)) in names]
    # Forge names a site's folder after its domain.
    by_domain = [site for site in absent if _letters(_name_of(site).partition(".")[0]) in names]
    matching = whole or by_domain
    return matching[0] if len(matching) == 1 else None


def _why_none(sites: Collection[str], present: Collection[str]) -> str:
    listed = ", ".join(sorted(sites))
    if all(site in present for site in sites):
        return f"they run another app, in {listed}; if that is this one, give its folder as the app's"
    return f"they run several apps, in {listed}, none plainly this one; give only its files with --workers"


def _site_of(folder: str) -> str:
    """The folder without its release part, so that it is the same for every release of one app."""
    return _RELEASE.sub("", os.path.realpath(folder))


def _name_of(site: str) -> str:
    return next((part for part in reversed(Path(site).parts) if part not in _GENERIC_NAMES), "")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
