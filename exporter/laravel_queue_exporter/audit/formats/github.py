"""`audit --format github`: workflow commands, which GitHub Actions shows beside the code."""

from collections.abc import Iterator
from pathlib import Path

from laravel_queue_exporter.audit.formats.checkout import path_in_checkout
from laravel_queue_exporter.model.findings import AuditResult, Location

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def github_report(result: AuditResult, app_folder: Path) -> str:
    return "\n".join(_annotations(result, app_folder))


def _annotations(result: AuditResult, app_folder: Path) -> Iterator[str]:
    """One annotation for each finding, because GitHub shows only ten of each level for a step."""

    def annotation(command: str, title: str, text: str, locations: tuple[Location, ...]) -> str:
        properties = {}
        if locations:
            place = locations[0].place
            properties = {"file": str(path_in_checkout(app_folder, place)), "line": str(place.line)}
        written = ",".join(
            f"{key}={value.translate(_IN_PROPERTY)}" for key, value in (properties | {"title": title}).items()
        )
        others = (f"Also at {one.place} {one.subject} {one.note}".strip() for one in locations[1:])
        return f"::{command} {written}::" + "\n".join([text, *others]).translate(_IN_MESSAGE)

    for finding in result.findings:
        text = f"{finding.message}\nFix: {finding.fix}"
        yield annotation(_COMMANDS[finding.severity], finding.check, text, finding.locations)
    for gap in result.unknown:
        command = "warning" if gap.hides_lease and not gap.accepted else "notice"
        yield annotation(command, "Not evaluated", f"{gap.what}: {gap.why}", gap.locations)
