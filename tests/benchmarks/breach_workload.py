"""A mix of jobs that end their leases in every way that Laravel allows."""

import itertools
import random

from tests.support.laravel.app import Job

QUEUES = ("default", "transcode")
_NEVER_ENDS = 3600


def mixed_jobs(count, *, seed):
    """Every kind comes in turn, so that a short run has them all. The order is shuffled."""
    chance = random.Random(seed)
    kinds = itertools.chain.from_iterable(_one_of_each(chance) for _ in itertools.count())
    jobs = [Job(queue=chance.choice(QUEUES), **kind) for kind in itertools.islice(kinds, count)]
    chance.shuffle(jobs)
    return jobs


def _one_of_each(chance):
    between = chance.uniform
    return [
        # These end their leases in time.
        {"sleep": between(0, 0.3)},
        {"sleep": between(0.3, 1.5)},
        {"sleep": between(0, 1), "releases": 2, "release_delay": chance.randint(0, 2), "tries": 3},
        {"sleep": between(0, 1), "throws": 1, "backoff": chance.randint(0, 2), "tries": 3},
        {"sleep": between(0, 1), "throws": 1, "tries": 1},
        {"sleep": _NEVER_ENDS, "timeout": 1, "tries": 1},
        # These only just do.
        {"past_deadline": -between(1.05, 1.5)},
        {"past_deadline": -between(1.05, 1.5), "releases": 1, "tries": 3},
        {"past_deadline": -between(1.05, 1.5), "throws": 1, "tries": 3},
        # A near miss. It may be counted only if its delete lands in the last 0.2 s.
        {"past_deadline": -between(0.2, 0.6)},
        # These outlive their leases.
        {"past_deadline": between(0.01, 0.3), "tries": 3},
        {"past_deadline": between(0.3, 2.5), "tries": 1},
        {"past_deadline": between(0.3, 2.5), "tries": 3},
        # These lose their workers.
        {"sleep": between(0, 1), "kills": 1, "tries": 1},
        {"sleep": between(0, 1), "kills": 2, "tries": 3},
        {"sleep": (_NEVER_ENDS, 0), "timeout": 1, "tries": 3},
    ]
