"""The app's PHP as bytes, so that only the files which matter are parsed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from laravel_queue_exporter.app_folder.php import PhpFile, Project

_NOT_THE_APP = re.compile(
    r"(^|/)(tests|__snapshots__|stubs|(?<!Jobs/)[sS]eeders|seeds|\.[^/]+)/"
    r"|^(test|docs?|examples?|lang|resources/lang|bootstrap/cache)/|\.blade\.php$|^_ide_helper"
)
_TEST_CASE = re.compile(rb"extends\s+[\w\\]*Test(Case)?\b|PHPUnit\\|^(it|test|uses)\(", re.MULTILINE)


class Sources:
    """Every PHP file that runs in production, keyed by the file name that places use."""

    def __init__(self, project: Project, paths: Iterable[Path]) -> None:
        self.project = project
        names = (project.files.name(path) for path in paths if path.name.endswith(".php"))
        contents = ((name, project.files.read(name)) for name in names if not _NOT_THE_APP.search(name))
        self.contents = _without_test_suites({name: content for name, content in contents if content})

    def parsed(self, name: str) -> PhpFile | None:
        return self.project.file(name, self.contents[name])

    def names_with(self, *words: bytes) -> list[str]:
        found = {name for word in words for name, content in self.contents.items() if word in content}
        return sorted(found)

    def files_with(self, *words: bytes) -> Iterator[PhpFile]:
        return filter(None, map(self.parsed, self.names_with(*words)))


def _without_test_suites(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Drops each `Tests` folder that holds a test. One that does not may be a normal namespace."""
    folders = {name: found[0] for name in contents if (found := re.match(r"(.*?/)??Tests/", name))}
    suites = {folder for name, folder in folders.items() if _TEST_CASE.search(contents[name])}
    return {name: content for name, content in contents.items() if folders.get(name) not in suites}
