"""Snapshots in which every counter has counted something."""

from dataclasses import replace

from laravel_queue_exporter.metrics.catalogue import METRICS
from laravel_queue_exporter.model import snapshot as model
from laravel_queue_exporter.model.horizon import Completions, HorizonQueueView, HorizonView, ProofCount
from tests.support.simulation.alerts import source_view
from tests.unit.terminal import snapshots as parts

COUNTERS = [metric.name for metric in METRICS if metric.is_counter]
SHOP = parts.snapshot(sources=(source_view("redis"),), queues=(), connections=(), failed_jobs=())
SHOP_DOWN = replace(SHOP, sources=(replace(source_view("redis"), up=False),))


def counted_snapshot(total, *, queue="default", folded=False):
    """Each counter stands at `total`."""
    where, completed = {"connection": "redis", "queue": queue}, Completions(jobs=total, seconds=total)
    counts = {"job_class": "Import", "total": total, "recent": total}
    unknown = dict.fromkeys(("workers", "max_workers", "unserved_jobs", "stranded_seconds"))
    horizon = HorizonView(
        application="shop",
        prefix="",
        state="running",
        down_seconds=0,
        queues=(HorizonQueueView(**where, **unknown, folded=folded, completed=completed),),
        job_classes=(("Import", completed),),
        proof_counts=tuple(
            ProofCount(kind=kind, **where, **counts) for kind in ("double_run", "failed_but_finished")
        ),
    )
    breaches = (model.BreachCount(timeout="unsafe", **counts),)
    failures = (parts.failure(**where, **counts),)
    sent = dict.fromkeys(("sent", "failed", "dropped"), total)
    return replace(
        SHOP,
        connections=(parts.connection(late_looks=total, unreadable_payloads=total),),
        queues=(parts.queue(**where, folded=folded, breach_counts=breaches, unverified_total=total),),
        failed_jobs=(parts.failed_jobs(failures=failures, unreadable_payloads=total),),
        horizon=(horizon,),
        deliveries=(model.DeliveryView(receiver="pager", **sent, waiting=0, error=None),),
        overflows=(model.Overflow(application="shop", label="queue", times=total),),
    )


def counter_values(samples):
    """The values that each counter's series have."""
    return {name: set(samples[name].values()) for name in COUNTERS}


def all_at(total):
    return {name: {total} for name in COUNTERS}
