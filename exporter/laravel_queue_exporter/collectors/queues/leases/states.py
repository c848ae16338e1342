"""The states of a tracked lease, and the one table of what moves it between them.

A lease has two states at once: its `Phase`, which says how far it is towards a verdict, and the `Trust` that
its timestamp has earned. `tracker.py` decides which events have happened.
"""

from enum import Enum, auto


class Phase(Enum):
    """How far a lease is towards a verdict."""

    RUNNING = auto()  # It is held, and has been watched without a break.
    INTERRUPTED = auto()  # It is held, but the store stalled or its clock stepped, so it cannot be timed.
    DUE = auto()  # It was still held at its deadline, and waits for the verdict.
    UNWATCHED = auto()  # It ran out before monitoring began, so its deadline pages nobody.
    BREACHED = auto()  # It has been counted as a breach, which happens only once.
    FINISHED = auto()  # Its worker ended it in time, so its run time is known.


class Trust(Enum):
    """Whether a lease's timestamp can be taken at its word."""

    TRUSTED = auto()
    SUSPECT = auto()  # Only the time that it was seen held counts.
    FOUND_EXPIRED = auto()  # Like SUSPECT, but it had run out when first seen, and is shown as stored.
    EXPIRED_BEFORE_START = auto()  # It is shown as stored, whatever the store's clock does later.


class Event(Enum):
    """What a reading, or the lack of one, shows of a lease."""

    STORE_STALLED = auto()
    CLOCK_STEPPED = auto()
    HELD_AT_DEADLINE = auto()
    DEADLINE_CONFIRMED = auto()  # No worker has shown that the lease is longer than configured.
    RESERVED_AGAIN = auto()  # The same row is held by a later attempt.
    DUE_BUT_UNREAD = (
        auto()
    )  # It fell due with more leases than one check may read, and was counted with them.
    ENDED_BEFORE_DEADLINE = auto()


# An event leaves a state alone unless the pair is listed here.
TRANSITIONS: dict[tuple[Phase | Trust, Event], Phase | Trust] = {
    (Phase.RUNNING, Event.STORE_STALLED): Phase.INTERRUPTED,
    (Phase.RUNNING, Event.CLOCK_STEPPED): Phase.INTERRUPTED,
    (Phase.RUNNING, Event.ENDED_BEFORE_DEADLINE): Phase.FINISHED,
    (Phase.RUNNING, Event.HELD_AT_DEADLINE): Phase.DUE,
    (Phase.RUNNING, Event.RESERVED_AGAIN): Phase.BREACHED,
    (Phase.RUNNING, Event.DUE_BUT_UNREAD): Phase.BREACHED,
    (Phase.INTERRUPTED, Event.HELD_AT_DEADLINE): Phase.DUE,
    (Phase.INTERRUPTED, Event.RESERVED_AGAIN): Phase.BREACHED,
    (Phase.INTERRUPTED, Event.DUE_BUT_UNREAD): Phase.BREACHED,
    (Phase.DUE, Event.DEADLINE_CONFIRMED): Phase.BREACHED,
    (Phase.DUE, Event.RESERVED_AGAIN): Phase.BREACHED,
    (Phase.DUE, Event.DUE_BUT_UNREAD): Phase.BREACHED,
    (Phase.UNWATCHED, Event.RESERVED_AGAIN): Phase.BREACHED,
    (Phase.UNWATCHED, Event.DUE_BUT_UNREAD): Phase.BREACHED,
    # The workers' clock may not have stepped with the store's.
    (Trust.TRUSTED, Event.CLOCK_STEPPED): Trust.SUSPECT,
    (Trust.FOUND_EXPIRED, Event.CLOCK_STEPPED): Trust.SUSPECT,
}
