"""Reads the containers of Kubernetes manifests."""

import re
import shlex
from collections.abc import Iterator

from laravel_queue_exporter.app_folder.workers.program import ONE_PROCESS, Program
from laravel_queue_exporter.app_folder.workers.variables import value_or_mark, whole_number
from laravel_queue_exporter.app_folder.workers.yaml_files import Tree, command_line
from laravel_queue_exporter.model.app_workers import Deployment, Launch
from laravel_queue_exporter.model.facts import Fact, Known

GRACE_PERIOD = "terminationGracePeriodSeconds"
KUBERNETES_STOP_WAIT = Known(30.0)


def kubernetes_programs(manifest: Tree, deployment: Deployment) -> Iterator[Program]:
    """Probes, hooks and init containers are not workers."""
    for resource in manifest["items"].items or (manifest,):
        for pod in resource.mappings():
            for container in pod["containers"].items:
                if program := container_program(
                    container,
                    name=container["name"].text or resource["metadata"]["name"].text,
                    deployment=deployment,
                    stop_wait=number_in(pod, GRACE_PERIOD) or KUBERNETES_STOP_WAIT,
                    processes=number_in(resource["spec"], "replicas") or ONE_PROCESS,
                ):
                    yield program


def container_program(
    container: Tree, *, name: str, deployment: Deployment, stop_wait: Fact[float], processes: Fact[int]
) -> Program | None:
    written = [container[key] for key in ("command", "args") if command_line(container[key])]
    if not written:
        return None
    variables = {
        entry["name"].text: entry["value"].text
        for entry in container["env"].items
        if "value" in entry.entries
    }
    # Kubernetes fills in `$(NAME)` itself.
    command = re.sub(
        r"\$\((\w+)\)",
        lambda found: value_or_mark(found[1], variables),
        " ".join(
            shlex.quote(part.text) if _is_script(part, written) else command_line(part) for part in written
        ),
    )
    return Program(
        name=name,
        file=written[-1].file,
        command=command,
        launch=Launch(
            deployment=deployment, place=written[0].place, stop_wait=stop_wait, stop_wait_setting=GRACE_PERIOD
        ),
        variables=variables,
        processes=processes,
    )


def number_in(mapping: Tree, key: str) -> Fact[int] | None:
    return whole_number(key, mapping[key].text, mapping[key].place) if mapping[key].text else None


def _is_script(part: Tree, written: list[Tree]) -> bool:
    """Helm values may give `args` as one string, after `command: [sh, -c]`."""
    return bool(part.text) and part is not written[0] and command_line(written[0]).endswith("-c")
