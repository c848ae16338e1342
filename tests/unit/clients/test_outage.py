"""When the reads of a server fail at once."""

import time

import pytest

from laravel_queue_exporter.clients.outage import Outage
from laravel_queue_exporter.model.errors import UnreachableError


def test_one_read_at_a_time_probes_after_a_short_delay_that_grows(monkeypatch):
    now, outage, probes = 0, Outage(), []
    monkeypatch.setattr(time, "monotonic", lambda: now)
    outage.note_unreachable("refused")

    for step in range(400):
        now = step / 4
        try:
            assert outage.admit()
        except UnreachableError:
            continue
        probes.append(now)
        outage.note_unreachable("refused")
    assert (probes[0], probes[-1] - probes[-2]) == (0.25, 2)

    now += 2
    assert outage.admit()
    with pytest.raises(UnreachableError, match="refused"):
        outage.admit()
    outage.note_answer()
    assert not outage.admit()


def test_silence_is_no_outage_while_other_reads_are_answered():
    outage = Outage()
    outage.note_answer()

    assert not isinstance(outage.note_silence("no answer", since=time.monotonic() - 5), UnreachableError)
    assert not outage.admit()
