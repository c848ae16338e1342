"""Time that passes only when a test moves it."""

from laravel_queue_exporter.collectors.base.clock import Clock

START = 1_800_000_000


class SteppedTime:
    """Stands in for the `time` module. The machine booted long before `START`."""

    def __init__(self, now=START):
        self.now = now
        self.wall_clock_error = 0

    def monotonic(self):
        return self.now

    def time(self):
        return self.now + self.wall_clock_error

    def clock(self):
        return Clock(self)


def attach(tasks):
    for task in tasks:
        task.attach(lambda _seconds: None)


def run_tasks_until(tasks, time, end):
    """Runs attached tasks in the order in which they fall due, as the daemon's scheduler does."""
    while (task := min(tasks, key=lambda task: task.due_at)).due_at <= end:
        time.now = max(time.now, task.due_at)
        task.run()
    time.now = max(time.now, end)
