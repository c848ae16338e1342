"""Follows how jobs move through ready lists, which do not store when a job became ready.

The last entry of a list is kept as a marker. Its position at the next reading shows how many jobs were taken.
"""

from collections.abc import Mapping
from typing import NamedTuple

from laravel_queue_exporter.clients.payloads import digest, read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, Command, RedisClient, queue_key
from laravel_queue_exporter.clients.redis.refusals import Refusals
from laravel_queue_exporter.model.readings import Bookmark, Job, QueueKey

_MAX_BYTES_PER_POLL = 4_000_000
_MAX_MARKER_BYTES = 16_000_000
# A tail that proved too large to keep is left alone for this many polls.
_LARGE_TAIL_DELAY_POLLS = 60
# The marker is searched for this far from the tail, which takes the server under a millisecond.
_MAX_ARRIVALS = 20_000
# After a restart only the marker's digest is known, so payloads are fetched until one fits it.
_MAX_SEARCHED_PAYLOADS = 5000


class ListState(NamedTuple):
    """A list as last read."""

    length: int
    head: str | None = None
    job: Job | None = None
    taken: int | None = None
    taken_is_exact: bool = False  # A job from the last reading is still there, so none passed unseen.
    payload_bytes: int = UNKNOWN_PAYLOAD_BYTES
    marker: bytes | None = None
    tail: str | None = None  # The marker's digest.
    next_tail_poll: int = 0
    poll: int = 0


EMPTY_LIST = ListState(length=0)


class ReadyLists:
    """Reads the ends of ready lists within a budget of bytes."""

    def __init__(self) -> None:
        self._states: dict[QueueKey, ListState] = {}
        self._poll = 0
        self._refusals = Refusals()

    def read(
        self,
        client: RedisClient,
        lengths: Mapping[QueueKey, int],
        bookmarks: Mapping[QueueKey, Bookmark | None],
    ) -> dict[QueueKey, ListState]:
        """Reads the lists that are not empty, except any whose payloads are too large for this poll."""
        self._poll += 1
        known = {q: self._states.get(q, EMPTY_LIST) for q, length in lengths.items() if length}
        # A failed reading leaves a gap in the sum of jobs taken, so it must drop the markers too.
        self._states = {}
        states = self._read_heads(client, self._within_budget(known), lengths)
        moved = [q for q, new in states.items() if (new.head, new.length) != (known[q].head, known[q].length)]
        lost = {q: mark for q in moved if not known[q].head and (mark := bookmarks[q]) and mark.tail}
        known |= _find_markers(client, {q: m for q, m in lost.items() if m.head != states[q].head}, states)
        states |= self._read_tails(
            client, {q: (known[q], states[q]) for q in moved}, _MAX_MARKER_BYTES // (len(known) or 1)
        )
        self._states = known | states
        return states

    def _within_budget(self, known: Mapping[QueueKey, ListState]) -> dict[QueueKey, ListState]:
        chosen, budget = {}, _MAX_BYTES_PER_POLL
        share = budget // (len(known) or 1)
        for queue, state in sorted(known.items(), key=lambda pair: pair[1].poll):
            if not state.poll or state.payload_bytes <= share:
                chosen[queue] = state
            elif budget > 0:
                chosen[queue] = state
                budget -= state.payload_bytes
        return chosen

    def _read_heads(
        self, client: RedisClient, known: Mapping[QueueKey, ListState], lengths: Mapping[QueueKey, int]
    ) -> dict[QueueKey, ListState]:
        replies = client.fetch(
            [(("LINDEX", queue_key(q), 0), state.payload_bytes) for q, state in known.items()]
        )
        states = {}
        for (queue, old), reply in zip(known.items(), replies, strict=True):
            if (payload := client.require(reply)) is None:
                states[queue] = ListState(length=0, poll=self._poll, payload_bytes=old.payload_bytes)
                continue
            head = digest(payload)
            job = old.job if head == old.head else read_job(payload)
            states[queue] = ListState(
                length=lengths[queue],
                head=head,
                job=job,
                taken=0 if old.head else None,
                taken_is_exact=head == old.head and old.poll == self._poll - 1,
                payload_bytes=len(payload),
                marker=old.marker,
                tail=old.tail,
                next_tail_poll=old.next_tail_poll,
                poll=self._poll,
            )
        return states

    def _read_tails(
        self, client: RedisClient, moved: Mapping[QueueKey, tuple[ListState, ListState]], marker_bytes: int
    ) -> dict[QueueKey, ListState]:
        commands: list[tuple[Command, int]] = []
        marked = {
            queue
            for queue, (_, new) in moved.items()
            if new.payload_bytes <= marker_bytes and new.next_tail_poll <= self._poll
        }
        lpos_refused = self._refusals.pending("LPOS")
        old_markers = {q: old.marker for q, (old, _) in moved.items() if old.marker and not lpos_refused}
        for queue, (_, new) in moved.items():
            key = queue_key(queue)
            reads: list[Command] = []
            if queue in old_markers:
                reads.append(("LPOS", key, old_markers[queue], "RANK", -1, "MAXLEN", _MAX_ARRIVALS))
            if queue in marked:
                reads += [("LINDEX", key, -1), ("LLEN", key)]
            size = len(old_markers.get(queue, b"")) + (new.payload_bytes if queue in marked else 0)
            # These go in one round trip, or a job taken between them would be counted by neither.
            commands += [(read, 0 if index else size) for index, read in enumerate(reads)]
        replies = client.fetch(commands)
        positions = {}
        states = {}
        for queue, (old, new) in moved.items():
            taken, taken_is_exact = None, False
            if queue in old_markers:
                position = positions[queue] = next(replies)
                taken = _taken(old.length, position, new.length)
                taken_is_exact = isinstance(position, int) and old.poll == self._poll - 1
            marker, length = None, new.length
            if queue in marked:
                marker, length = client.require(next(replies)), client.require(next(replies))
            too_large = len(marker or b"") > marker_bytes
            states[queue] = new._replace(
                length=length,
                taken=taken,
                taken_is_exact=taken_is_exact,
                marker=None if too_large else marker,
                tail=None if too_large or marker is None else digest(marker),
                next_tail_poll=self._poll + _LARGE_TAIL_DELAY_POLLS if too_large else new.next_tail_poll,
            )
        self._refusals.record("LPOS", *positions.values())
        return states


def _find_markers(
    client: RedisClient, bookmarks: Mapping[QueueKey, Bookmark], states: Mapping[QueueKey, ListState]
) -> dict[QueueKey, ListState]:
    """Each list as it was at its bookmark, if its last job of then is near enough to the tail."""
    found, bytes_left, payloads_left = {}, _MAX_BYTES_PER_POLL, _MAX_SEARCHED_PAYLOADS
    for queue, bookmark in bookmarks.items():
        size = states[queue].payload_bytes
        depth = min(states[queue].length, payloads_left, bytes_left // max(size, 1))
        for payload in client.fetch([(("LINDEX", queue_key(queue), -1 - n), size) for n in range(depth)]):
            if not isinstance(payload, bytes) or bytes_left <= 0:
                break
            bytes_left, payloads_left = bytes_left - len(payload), payloads_left - 1
            if digest(payload) == bookmark.tail:
                found[queue] = ListState(length=bookmark.length, marker=payload)
                break
    return found


def _taken(old_length: int, position: object, length: int) -> int | None:
    if isinstance(position, int):
        return max(old_length - 1 - position, 0)
    # Anything but a plain miss is a refusal: LPOS needs Redis 6.0.6, and the ACL must allow it.
    return old_length if position is None and length <= _MAX_ARRIVALS else None
