"""Lock names, and the judgement of locks over time, on a stepped clock."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from laravel_queue_exporter.collectors.locks.names import lock_class
from laravel_queue_exporter.model.locks import SavedLocks, lock_name
from laravel_queue_exporter.model.snapshot import TimeoutMargin
from tests.support.simulation.locks import MAIL, OVERLAP_KEY, STEP, SYNC, UNIQUE_KEY, Watched, running


@pytest.mark.parametrize(
    ("key", "modern", "expected"),
    [
        (f"laravel_unique_job:{SYNC}acme:42", False, SYNC),
        (f"laravel_unique_job:{MAIL}acme:42", False, None),
        (f"laravel_unique_job:{MAIL}:acme:42", True, MAIL),
        (f"laravel_unique_job:{'0f' * 16}:42", True, None),
        ("laravel_unique_job:Sync for acme:42", True, None),
        (f"laravel-queue-overlap:{MAIL}:acme", False, MAIL),
        ("laravel-queue-overlap:acme:42", False, None),
    ],
)
def test_each_form_of_key_gives_its_class_or_none(key, modern, expected):
    assert lock_class(lock_name(key), {SYNC}, colon_after_class=modern) == expected


@given(st.text(max_size=40), st.sampled_from([set(), {SYNC}]))
def test_no_id_reaches_the_label_before_laravel_11(unique_id, known):
    name = lock_name(f"laravel_unique_job:{SYNC}{unique_id}")

    assert lock_class(name, known, colon_after_class=False) == (SYNC if known else None)


@pytest.mark.parametrize(
    "queues",
    [[{}, {"ready": 1}], [{"delayed": 1}], [running(SYNC)], [running("unknown")], [{"reserved": 3}], None],
    ids=["waiting", "delayed", "running", "unreadable payload", "unlisted leases", "source down"],
)
def test_a_unique_lock_whose_job_may_exist_stays_unconfirmed(queues):
    assert set(Watched(UNIQUE_KEY).run(3600, lambda _: queues)) == {"unconfirmed"}


def test_a_lock_that_is_taken_again_and_again_is_no_orphan():
    assert set(Watched(OVERLAP_KEY).run(3600, lambda _: [{}], owner=str)) == {"unconfirmed"}


def test_queues_that_empty_in_turn_confirm_an_orphan():
    states = Watched(UNIQUE_KEY).run(
        900, lambda now: [{"ready": now // 30 % 2}, {"ready": 1 - now // 30 % 2}]
    )

    assert (states[100], states[-1]) == ("unconfirmed", "orphaned")


def test_a_job_that_is_pushed_after_a_commit_or_missed_by_one_count_clears_its_lock():
    states = Watched(UNIQUE_KEY).run(3600, lambda now: [{"ready": int(now > 60 and now != 1000)}])

    assert states[-1] == "unconfirmed"


def test_an_outage_of_the_queues_makes_no_orphan_of_a_lock_whose_job_is_in_them():
    states = Watched(UNIQUE_KEY).run(3600, lambda now: None if 10 < now < 3000 else [{"ready": 1}])

    assert set(states) == {"unconfirmed"}


def test_a_settled_orphan_outlasts_a_backlog_an_outage_and_a_restart():
    lock = Watched(UNIQUE_KEY)
    lock.run(700, lambda _: [{}])
    stored = msgspec.json.encode(lock.tracker.saved)

    restarted = Watched(UNIQUE_KEY, msgspec.json.decode(stored, type=SavedLocks), lock.now)

    assert set(restarted.run(60, lambda _: None) + restarted.run(60, lambda _: [{"ready": 9}])) == {
        "orphaned"
    }
    assert lock.view.examples[0].key.text == UNIQUE_KEY
    assert "Sync:42" not in f"{stored} {lock.view!r} {msgspec.json.encode(lock.view)}"


def test_a_verdict_of_the_first_release_is_judged_again():
    lock = Watched(UNIQUE_KEY)
    lock.run(700, lambda _: [{}])
    saved = SavedLocks(sightings=lock.tracker.saved.sightings)

    upgraded = Watched(UNIQUE_KEY, saved, lock.now)

    assert set(upgraded.run(60, lambda _: [{"ready": 9}])) == {"unconfirmed"}
    assert upgraded.run(30, lambda _: [{}])[-1] == "orphaned"


@pytest.mark.parametrize("gap", ["stop", "outage"])
def test_time_that_was_not_observed_settles_nothing(gap):
    lock = Watched(UNIQUE_KEY)
    lock.run(30, lambda _: [{"ready": 1}])
    if gap == "stop":
        lock = Watched(UNIQUE_KEY, lock.tracker.saved, lock.now + 3600)
    else:
        lock.run(3600, lambda _: None)

    lock.run(40, lambda _: [{}])

    assert lock.run(30, lambda _: [{"ready": 1}])[-1] == "unconfirmed"
    assert lock.view.counts[0].held_seconds > 3600


def test_an_overlap_lock_is_an_orphan_while_later_jobs_keep_being_turned_away():
    states = Watched(OVERLAP_KEY).run(120, lambda now: [{"ready": 5, **running(SYNC, uuid=str(now))}])

    assert (states[5], states[-1]) == ("unconfirmed", "orphaned")


def test_an_overlap_lock_is_no_orphan_while_one_long_run_holds_it():
    assert set(Watched(OVERLAP_KEY).run(3600, lambda _: [running(SYNC)])) == {"unconfirmed"}


def test_a_listeners_lock_may_be_held_by_a_job_of_any_class():
    lock = Watched("laravel-queue-overlap:Illuminate\\Events\\CallQueuedListener:42")

    assert set(lock.run(3600, lambda _: [running(MAIL)])) == {"unconfirmed"}


def test_a_job_that_can_outlive_its_lease_is_given_its_timeout():
    margin = TimeoutMargin(job_class=SYNC, timeout_seconds=1800, margin_seconds=-1710, unlimited=False)

    states = Watched(OVERLAP_KEY).run(1900, lambda _: [{"timeout_margins": (margin,)}])

    assert (states[1800 // STEP], states[-1]) == ("unconfirmed", "orphaned")
