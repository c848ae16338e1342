"""What the simulated app dispatches, and who works on it."""

from laravel_queue_exporter.demo.job_class import JobClass
from laravel_queue_exporter.demo.worker import WORKER_TRIES
from laravel_queue_exporter.model.settings import Timers

RETRY_AFTER = 10
TIMERS = Timers(retry_after=RETRY_AFTER, worker_timeout=6, worker_tries=WORKER_TRIES)

TRANSCODE = JobClass(
    name="App\\Jobs\\TranscodeVideo", queue="transcode", timeout=1800, tries=3, run_seconds=14
)

# Seconds between dispatches. The first of each is at the start.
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

# The queue of each worker. Nobody consumes `reports`.
WORKERS = ("mail", "mail", "transcode", "transcode", "default")

DESCRIPTION = f"""\
  mail       healthy, and keeps flowing
  transcode  a {TRANSCODE.run_seconds} s job on a {RETRY_AFTER} s lease, so a second worker takes it too
  reports    nobody consumes it
  default    a webhook that fails, is retried, and ends in failed_jobs"""
