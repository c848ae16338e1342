"""Checks one queue's leases against the store's clock and the configured `retry_after`.

A lease that was absent at one reading and held at a later one began between the two. Its stamp then
says how long the lease is (Redis) or how far off PHP's clock is (a database), to within that gap.
"""

import math
from collections import deque

from laravel_queue_exporter.laravel.timeouts import LeaseLength
from laravel_queue_exporter.model.drivers import LeaseStamp
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.saved_state import SavedTimers

# Below the half second of skew that the lease tracker can bear.
_TOLERANCE = 0.3
# Checks a second apart give a range of 2 s. A much wider one would fit a skewed clock too.
_NARROW_RANGE = 2.7
_LEARNED_RANGE = 1.6
_SETTLED_RANGE = 1.1
# One slow commit looks like a clock that is behind, so a misfit has to be a share of recent leases.
_VOTES = 12
_MISFIT_SHARE = 0.25
_VOTE_SECONDS = 1800
_PROOF_SECONDS = 24 * 3600

_Range = tuple[float, float]


class TimerCheck:
    """The evidence on one queue's timers. Whatever changes it must end with `_conclude`."""

    def __init__(self, retry_after: int | None, stamp: LeaseStamp | None, saved: SavedTimers) -> None:
        self._configured = retry_after
        self._stamp = stamp
        if saved.retry_after != retry_after:
            saved = SavedTimers()
        self._votes = deque(saved.votes, maxlen=_VOTES)
        self._misfit = _from_stored(saved.misfit)
        self._learned = _from_stored(saved.learned)
        self._shorter_leases = 0
        self._misfit_at = -math.inf
        # Each is (when seen, seconds).
        self._retaken_after = saved.retaken_after
        self._outlived_by = saved.outlived_by
        self._conclude()

    def check_stamps(self, starts: list[tuple[float, float | None]], seen_at: float) -> list[bool]:
        """Whether each new lease, given as its stamp and when it was last absent, fits."""
        ranges = [
            (stamp - seen_at, math.inf if absent_at is None else stamp + 1 - absent_at)
            for stamp, absent_at in starts
        ]
        fits = [self._fits(implied) for implied in ranges]
        if not all(fits):
            self._note_misfit(
                min((r for r, fit in zip(ranges, fits, strict=True) if not fit), key=_width), seen_at
            )
        elif any(_width(implied) <= _NARROW_RANGE for implied in ranges):
            self._votes.append((seen_at, True))
        if self.learns and all(fits):
            self._learn(max(ranges))
        self._conclude()
        return fits

    def impose(self, retry_after: int) -> None:
        """The store itself says how long its leases are."""
        self._configured = retry_after
        self._conclude()

    def note_retaken(self, seconds: float, now: float) -> None:
        """A row was reserved again after `seconds`, so some worker's `retry_after` is no longer."""
        if self._configured is None:
            return
        if seconds < self._configured:
            self._retaken_after = (now, seconds)
        if self._outlived_by and seconds <= max(self._outlived_by[1], self._configured + 1):
            self._outlived_by = None
        self._conclude()

    def note_outlived(self, seconds: float, now: float) -> None:
        """Workers skipped a lease `seconds` after it began, so for them it had not run out."""
        self._outlived_by = (now, seconds)
        self._retaken_after = None
        self._conclude()

    def forget_votes(self) -> None:
        self._votes.clear()
        self._conclude()

    def forget_old_evidence(self, now: float) -> None:
        while self._votes and self._votes[0][0] < now - _VOTE_SECONDS:
            self._votes.popleft()
            self._conclude()
        # On Redis it is a sign of skew, which passes. On a database it proves a wrong setting.
        oldest = now - (_VOTE_SECONDS if self._stamp == "deadline" else _PROOF_SECONDS)
        if self._retaken_after and self._retaken_after[0] < oldest:
            self._retaken_after = None
            self._conclude()
        if self._outlived_by and self._outlived_by[0] < oldest:
            self._outlived_by = None
            self._conclude()

    @property
    def disagreement(self) -> str | None:
        """Says how the timers disagree. It is a clause, which the report puts after a queue's name."""
        if self._outlived_by and self._stamp == "deadline":
            return "workers do not take back jobs whose lease has expired. Their clock is behind Redis's"
        if self._outlived_by:
            return (
                f"a job was still reserved after {duration(self._outlived_by[1])}. "
                f"The workers' retry_after is longer than {self._configured}s"
            )
        if self._retaken_after:
            return (
                f"a job was reserved again after {duration(self._retaken_after[1])}. "
                f"Some worker's retry_after is shorter than {self._configured}s"
            )
        if self._misfit is None or not self.stamps_misfit:
            return None
        return self._describe(self._misfit)

    def save(self) -> SavedTimers:
        return SavedTimers(
            retry_after=self._configured,
            votes=list(self._votes),
            misfit=_to_stored(self._misfit),
            learned=_to_stored(self._learned),
            retaken_after=self._retaken_after,
            outlived_by=self._outlived_by,
        )

    def _conclude(self) -> None:
        """These are read for every queue at every lease check, and the evidence seldom changes."""
        votes, misfits = self._votes, sum(not fits for _, fits in self._votes)
        self.tested = bool(votes)
        # When the latest check was made, unless it failed.
        self.last_fit_at = votes[-1][0] if votes and votes[-1][1] else -math.inf
        self.stamps_misfit = misfits > 0 and misfits >= _MISFIT_SHARE * len(votes)
        self.outlived = self._outlived_by is not None
        self.wants_finer_checks = self.learns and (
            self._learned is None or _width(self._learned) > _SETTLED_RANGE
        )
        self.lease_length = self._lease_length()

    def _lease_length(self) -> LeaseLength:
        if self._outlived_by:
            return LeaseLength(0 if self._stamp == "deadline" else self._outlived_by[1] + 1)
        if self._retaken_after:
            return LeaseLength(0, self._retaken_after[1])
        misfit = self._misfit if self._stamp == "deadline" and self.stamps_misfit else None
        if self._configured is not None:
            least, most = misfit or (self._configured, self._configured)
            return LeaseLength(min(least, self._configured), max(most, self._configured))
        if misfit or self._learned is None:
            return LeaseLength()
        least, most = self._learned
        likely = round((least + most) / 2) if most - least <= _LEARNED_RANGE else None
        if likely is not None and most - least <= _SETTLED_RANGE:
            return LeaseLength(likely, likely)
        longest = likely or (most if math.isinf(most) else int(most + _TOLERANCE))
        return LeaseLength(math.ceil(least - _TOLERANCE), longest, likely)

    @property
    def learns(self) -> bool:
        return self._stamp == "deadline" and self._configured is None

    @property
    def _expected(self) -> int:
        return (self._configured or 0) if self._stamp == "deadline" else 0

    def _fits(self, implied: _Range) -> bool:
        least, most = implied
        if self.learns:
            # One that has run out by the time it is first seen fits only a length that is already known.
            known = self._learned[0] if self._learned else 0
            return least > 0 or math.isinf(most) or 1 < known <= most + _TOLERANCE
        return least - _TOLERANCE <= self._expected <= most + _TOLERANCE

    def _note_misfit(self, implied: _Range, now: float) -> None:
        # Checks that are far apart cast no votes in favour, so one alone must not outvote them.
        conclusive = _width(implied) <= _NARROW_RANGE or implied[0] > self._expected
        if (
            conclusive
            or (self._stamp == "deadline" and not self.learns)
            or self._misfit_at > now - _VOTE_SECONDS
        ):
            self._misfit = implied
            self._votes.append((now, False))
        self._misfit_at = now

    def _learn(self, implied: _Range) -> None:
        known = self._learned or implied
        overlap = (max(known[0], implied[0]), min(known[1], implied[1]))
        if overlap[0] <= overlap[1]:
            self._learned, self._shorter_leases = overlap, 0
        elif implied[0] > known[1] or self._shorter_leases:
            self._learned, self._shorter_leases = implied, 0
        else:
            # A slow pop makes one lease look shorter. Nothing makes one look longer.
            self._shorter_leases += 1

    def _describe(self, misfit: _Range) -> str:
        least, most = misfit
        if self.learns:
            return (
                "new leases have already expired. The workers' clock is behind, or retry_after is 0 or null"
            )
        ahead = least > self._expected
        if most - least <= _NARROW_RANGE:
            size = f"about {duration(round(abs((least + most) / 2 - self._expected)))}"
        else:
            size = f"at least {duration(math.ceil(abs((least if ahead else most) - self._expected)))}"
        if self._stamp != "deadline":
            return f"the workers' clock is {size} {'ahead of' if ahead else 'behind'} the database's"
        return (
            f"leases end {size} {'later' if ahead else 'sooner'} than retry_after {self._configured} allows. "
            f"The workers' clock is {'ahead' if ahead else 'behind'}, or they use another retry_after"
        )


def _width(implied: _Range) -> float:
    return implied[1] - implied[0]


def _to_stored(implied: _Range | None) -> tuple[float, float | None] | None:
    return implied and (implied[0], None if math.isinf(implied[1]) else implied[1])


def _from_stored(stored: tuple[float, float | None] | None) -> _Range | None:
    return stored and (stored[0], math.inf if stored[1] is None else stored[1])
