"""Every benchmark: `make bench`."""

import json
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import click

from tests.benchmarks.cost.machine import describe_machine
from tests.benchmarks.cost.parts import PARTS, measure
from tests.benchmarks.cost.rows import HEADER
from tests.benchmarks.cost.run import Run
from tests.benchmarks.cost.stages import announce
from tests.benchmarks.program import executable_option
from tests.support.product.cli import EXECUTABLE
from tests.support.system.programs import CHECKOUT

# The benchmarks of single features are the programs beside this one. Each prints its own results.
FEATURES = tuple(
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if 'if __name__ == "__main__":' in path.read_text()
)
GROUPS = {"cost": PARTS, "features": FEATURES}
_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command(
    context_settings={"show_default": True},
    epilog="\n\n".join(f"{group}: {', '.join(names)}" for group, names in GROUPS.items()),
)
@click.argument("names", nargs=-1, metavar="[NAME]...", type=click.Choice([*GROUPS, *PARTS, *FEATURES]))
@click.option("--scale", type=_POSITIVE, default=Run.scale, help="The size of the cost parts' workloads.")
@click.option(
    "--seconds", type=_POSITIVE, default=Run.seconds, help="Their steady window; the rest follow it."
)
@click.option("--json", "json_file", type=click.File("w", lazy=False), help="Also write the results here.")
@executable_option
def main(names, scale, seconds, json_file, executable):
    """Run the named parts or groups, or all, and print Markdown. Exits with 1 if a target is missed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The servers and their gigabytes must go.
    sys.stdout.reconfigure(line_buffering=True)
    names = {part for name in names or GROUPS for part in GROUPS.get(name, [name])}
    if Path(executable) != EXECUTABLE.resolve() and names.intersection(FEATURES):
        raise click.UsageError(
            "--executable applies to the cost parts. Give a feature its options with "
            "`python -m tests.benchmarks.NAME`."
        )
    run = Run(scale=scale, seconds=seconds, executable=executable)
    setting = describe_machine() | {
        "Run": f"scale {scale:g}, a {seconds:g} s window, a scrape every {run.scrape_seconds:g} s; "
        f"jobs run for {run.job_seconds} s of a {run.retry_after} s lease",
        "Program": executable,
    }
    results = {"setting": setting, "rows": [], "features": {}}
    print("\n".join(f"- {name}: {text}" for name, text in setting.items()))
    try:
        if names.intersection(PARTS):
            print(f"\n{HEADER}")
        for part, rows in measure(run, names):
            print("\n".join(row.markdown() for row in rows))
            results["rows"] += [{"part": part, **asdict(row), "ratio": row.ratio} for row in rows]
        for name in sorted(names.intersection(FEATURES)):
            results["features"][name] = _run_feature(name)
    finally:
        if json_file:
            json.dump(results, json_file, indent=2)
    sys.exit(any(result["met"] is False for result in (*results["rows"], *results["features"].values())))


def _run_feature(name):
    announce(name)
    command = [sys.executable, "-m", f"tests.benchmarks.{name}"]
    result = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True, check=False)
    verdict = "\n**Missed a target, or failed.**\n" if result.returncode else ""
    print(f"\n### {name}\n\n{result.stdout}{verdict}", end="")
    return {"output": result.stdout, "met": not result.returncode}


if __name__ == "__main__":
    main()
