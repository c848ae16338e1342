"""What the simulated app dispatches, and which queues have workers."""

from laravel_queue_exporter.demo.job_class import JobClass
from laravel_queue_exporter.demo.worker import WORKER_TRIES
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.settings import Timers

RETRY_AFTER = 10
TIMERS = Timers(retry_after=RETRY_AFTER, worker_timeout=6, worker_tries=WORKER_TRIES)

TRANSCODE = JobClass(
    name="App\\Jobs\\TranscodeVideo", queue="transcode", timeout=1800, tries=3, run_seconds=14
)

# Seconds between dispatches. Each class is first dispatched at the start.
SCHEDULE = {
    JobClass(name="App\\Mail\\OrderReceipt", queue="mail", run_seconds=0.8): 1,
    JobClass(name="App\\Mail\\ReviewRequest", queue="mail", delay=60, run_seconds=0.4): 10,
    TRANSCODE: 30,
    JobClass(name="App\\Jobs\\BuildReport", queue="reports"): 5,
    JobClass(
        name="App\\Jobs\\DeliverWebhook",
        queue="default",
        tries=2,
        backoff=3,
        run_seconds=0.5,
        throws="Illuminate\\Http\\Client\\RequestException: HTTP request returned status code 503",
    ): 30,
}

# The queue of each worker. `reports` has none.
WORKERS = ("mail", "mail", "transcode", "transcode", "default")

DESCRIPTION = f"""\
  mail       healthy, and keeps flowing
  transcode  a {duration(TRANSCODE.run_seconds)} job on a {duration(RETRY_AFTER)} lease, so two workers run it
  reports    no worker takes its jobs
  default    a webhook that fails, is retried, and ends in failed_jobs"""
