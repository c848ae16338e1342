"""The report as a whole: its order, its width, and names that must stay text."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.text import Text

from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.snapshot import BreachCount, Unseen
from laravel_queue_exporter.terminal.status_output import show
from tests.unit.terminal import snapshots as make
from tests.unit.terminal.snapshots import NOW, TRANSCODE, report, section


def incident():
    """A night on which something is wrong in every section."""
    transcode = make.queue(
        queue="transcode",
        ready=2,
        reserved=1,
        wait_seconds=45,
        leases=(
            make.lease(
                attempt=2,
                age_seconds=83,
                remaining_seconds=7,
                used_ratio=83 / 90,
                timeout_seconds=1800,
                timeout="unsafe",
                risk="near_expiry",
            ),
        ),
        breaches=(make.breach(at=NOW - 83),),
        breach_counts=(BreachCount(job_class=TRANSCODE, timeout="unsafe", total=1, recent=1),),
    )
    receipt = make.lease(uuid="ffb05788-7e23-4f1a-8913-f6cc0bdca204", job_class="App\\Mail\\Receipt")
    return make.snapshot(
        problems=(
            make.stall("reports"),
            make.stall(
                "transcode",
                name="LaravelQueueUnsafeTimeout",
                severity="warning",
                summary=f"{TRANSCODE} may run for 1800s, but its lease ends after 90s.",
                fix="Raise retry_after above the longest timeout, or give this job a connection of its own.",
            ),
        ),
        sources=(
            make.source(),
            make.source(connection="", source="failed_jobs", server="127.0.0.1:3306"),
            make.source(
                application="blog",
                server="127.0.0.1:6380",
                up=False,
                error="Connection refused.",
                last_success_at=NOW - 130,
            ),
        ),
        connections=(make.connection(),),
        queues=(
            make.queue(),
            make.queue(queue="mail", ready=3, delayed=12, reserved=1, wait_seconds=2, leases=(receipt,)),
            make.queue(queue="reports", ready=1204, wait_seconds=7500, stalled_seconds=607, unattended=True),
            transcode,
        ),
        failed_jobs=(make.failed_jobs(failures=(make.failure(),)),),
        redis_servers=(make.redis_server(memory_used_ratio=0.42),),
        settings=(Origin("interval", "5s", "default"), Origin("retry_after", "90", "queues.yaml")),
        unseen=(Unseen("Worker tries are unknown", "A plain worker's --tries is not stored anywhere."),),
    )


def named_everywhere(name):
    job = {"job_class": name, "uuid": name}
    return make.snapshot(
        version=name,
        problems=(make.stall(name, summary=name, fix=name),),
        sources=(make.source(server=name), make.source(server=name, up=False, error=name)),
        connections=(make.connection(prefix=name),),
        queues=(
            make.queue(queue=name, reserved=1, leases=(make.lease(**job),), breaches=(make.breach(**job),)),
            make.queue(queue=f"idle{name}"),
        ),
        failed_jobs=(make.failed_jobs(failures=(make.failure(job_class=name),)),),
        redis_servers=(make.redis_server(server=name),),
        settings=(Origin(name, name, name),),
        unseen=(Unseen(name, name),),
    )


def test_an_incident_reads_from_what_is_wrong_down_to_how_it_was_seen():
    assert report(incident()) == Path(__file__).with_name("incident.txt").read_text()


def test_a_terminal_gets_the_same_text_in_colour():
    coloured = report(incident(), terminal=True)

    assert "\x1b[1;31mCRITICAL LaravelQueueStalled" in coloured
    assert Text.from_ansi(coloured).plain.splitlines() == report(incident()).splitlines()


def test_a_short_screen_explains_the_worst_problem_keeps_the_queues_in_sight_and_says_it_is_cut():
    lines = report(incident(), screen_height=15).splitlines()

    assert lines[6:] == [
        "Problems (1 critical, 1 warning)",
        "  CRITICAL LaravelQueueStalled shop/reports",
        "    Nothing has been taken for 10m.",
        "    Fix: Start a worker for this queue.",
        "  WARNING LaravelQueueUnsafeTimeout shop/transcode",
        "",
        "Queues (FAILED: in the last 10 minutes)",
        "  QUEUE           READY  DELAYED  RESERVED    WAIT  STALLED  FAILED",
        "Cut to fit the screen. Without --watch, status shows it all.",
    ]


def test_a_tall_screen_gets_the_whole_report():
    assert report(incident(), screen_height=100) == report(incident())


def test_a_quiet_system_gets_a_short_report():
    quiet = make.snapshot(watched_seconds=None, queues=(make.queue(),), connections=(make.connection(),))

    assert report(quiet).splitlines() == [
        "laravel-queue-exporter 1.2.3, 2027-01-02 07:00:00 UTC, single run",
        "",
        "No problems seen.",
        "",
        "Queues",
        "  1 idle: default",
        "",
        "Sources read",
        "  shop/redis: 127.0.0.1:6379, prefix shop_database_, retry_after 90s",
    ]


def test_an_outage_is_one_entry_and_never_reads_as_healthy():
    down = {"up": False, "error": "Connection refused.", "server": "127.0.0.1:3306", "last_success_at": None}
    sources = (make.source(source="failed_jobs", **down), make.source(connection="database", **down))

    assert report(make.snapshot(sources=sources)).splitlines()[2:] == [
        "Sources down (their data may be missing below)",
        "  DOWN 127.0.0.1:3306: shop/database, shop failed_jobs, never read",
        "    Connection refused.",
        "",
        "Queues",
        "  No queues could be read.",
    ]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("[bold]mail[/]", "[bold]mail[/]"),
        ("[/nothing]", "[/nothing]"),
        ("tenant:smile:mail", "tenant:smile:mail"),
        ("\x1b[2Jmail", r"\x1b[2Jmail"),
        ("a\nb\r\t\x07\x9b", r"a\nb\r\t\x07\x9b"),
        ("\u202eliam\udcff", r"\u202eliam\udcff"),
        ("郵便", "郵便"),
    ],
)
def test_names_stay_text(name, shown):
    assert report(named_everywhere(name)).count(shown) == report(named_everywhere("@")).count("@")


@given(st.text(max_size=120))
def test_no_name_puts_a_control_character_in_a_pipe_or_overflows_a_terminal(name):
    snapshot = named_everywhere(name)

    assert report(snapshot).replace("\n", "").isprintable()
    on_screen = re.sub(r"\x1b\[[\d;]+m", "", report(snapshot, terminal=True))
    assert max(map(cell_len, on_screen.splitlines())) <= 80


def test_a_name_wider_than_the_console_reaches_a_pipe_whole(monkeypatch, capsys):
    name = "tenant-" * 20
    monkeypatch.setenv("COLUMNS", "80")

    show(named_everywhere(name), as_json=False)

    assert capsys.readouterr().out.count(name) == report(named_everywhere("@")).count("@")


def test_two_hundred_queues_put_the_worst_first_and_name_every_one():
    names = [f"tenant-{number:03}" for number in range(200)]
    stalled = [make.queue(queue=name, ready=1, stalled_seconds=400 + n) for n, name in enumerate(names[150:])]
    snapshot = make.snapshot(
        problems=tuple(make.stall(queue.queue) for queue in stalled),
        queues=(*(make.queue(queue=name) for name in names[:150]), *stalled),
    )

    queues = section(snapshot, "Queues")

    assert re.findall(r"tenant-\d+", "\n".join(queues)) == [*reversed(names[150:]), *names[:150]]
    assert queues[52] == "  150 idle: tenant-000, tenant-001, tenant-002, tenant-003, tenant-004,"
    assert section(snapshot, "Problems")[10:] == [
        "  47 more LaravelQueueStalled: tenant-153, tenant-154, tenant-155, tenant-156,",
        "    tenant-157, tenant-158, ...",
    ]
    assert max(map(len, report(snapshot).splitlines())) <= 80
