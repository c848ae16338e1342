"""Which releases of Laravel and its packages an app has."""

import re
from functools import cached_property

from laravel_queue_exporter.app_folder.php.project import Project, json_object, read_json
from laravel_queue_exporter.model.app_config import Version, Versions
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown, value_of

_VERSION = re.compile(r"(?<![\w.])v?([0-9]{1,4})(?:\.([0-9]{1,4}))?(?:\.([0-9]{1,4}))?")
_LARAVEL_WITH_EITHER_CARBON = 11


class Packages:
    """The production packages from composer.lock, or else those that composer.json requires."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def versions(self) -> Versions:
        laravel, carbon = self.version("laravel/framework"), self.version("nesbot/carbon")
        if not value_of(carbon):
            carbon = Unknown("Carbon's version is in no composer.lock")
            major = laravel.value[0] if isinstance(laravel, Known) and laravel.value else None
            if major and major != _LARAVEL_WITH_EITHER_CARBON:
                carbon = Known((3 if major > _LARAVEL_WITH_EITHER_CARBON else 2, 0, 0), laravel.places)
        return Versions(laravel=laravel, carbon=carbon, horizon=self.version("laravel/horizon"))

    def version(self, name: str) -> Fact[Version | None]:
        if not self._listed:
            return Unknown("there is no readable composer.lock or composer.json")
        if name not in self._listed:
            return Known(None)
        numbers = [tuple(int(part or 0) for part in found) for found in _VERSION.findall(self._listed[name])]
        place = self._place(name)
        if not numbers:
            return Unknown(f"the version of {name} is not a number", (place,))
        major, minor, patch = min(numbers)
        return Known((major, minor, patch), (place,))

    def has(self, name: str) -> bool | None:
        """Whether a package is installed. None if there is no package list."""
        return name in self._listed if self._listed else None

    def before(self, name: str, release: Version) -> bool | None:
        version = value_of(self.version(name))
        return version < release if version else None

    def locked_before(self, name: str, release: Version) -> bool:
        """Whether it is certain to be older. A constraint in composer.json allows later releases too."""
        return bool(self._locked and self.before(name, release))

    @cached_property
    def _locked(self) -> dict[str, str]:
        packages = read_json(self._project.files, "composer.lock").get("packages")
        locked = {}
        for package in map(json_object, packages if isinstance(packages, list) else ()):
            version = str(package.get("version"))
            aliases = json_object(json_object(package.get("extra")).get("branch-alias"))
            locked[str(package.get("name"))] = str(aliases.get(version, version))
        return locked

    @cached_property
    def _listed(self) -> dict[str, str]:
        required = json_object(self._project.composer.get("require"))
        return self._locked or {name: str(constraint) for name, constraint in required.items()}

    @cached_property
    def _listing(self) -> tuple[str, str]:
        file = "composer.lock" if self._locked else "composer.json"
        return file, self._project.files.read_text(file) or ""

    def _place(self, name: str) -> Place:
        file, content = self._listing
        match = re.search(rf'"name":\s*"{name}"' if self._locked else f'"{name}"', content)
        return Place(file, content.count("\n", 0, match.start() if match else 0) + 1)
