"""The alert that only beanstalkd has."""

from laravel_queue_exporter.alerting.alert import MINUTE, Alert
from laravel_queue_exporter.metrics.drivers import BURIED

JOBS_BURIED = Alert(
    name="LaravelQueueJobsBuried",
    severity="warning",
    metric=BURIED,
    identity=BURIED.labels,
    hold=5 * MINUTE,
    summary="Jobs are buried on {application}/{connection}/{queue} ({value} now). "
    "No worker takes them, and they are not in failed_jobs.",
    fix="Read one with peek-buried, and fix the cause. Then kick the jobs to make them ready again.",
)
