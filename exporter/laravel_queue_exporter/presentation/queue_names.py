"""The shortest names that still tell a snapshot's queues apart."""

from laravel_queue_exporter.model.snapshot import Problem, QueueView, Snapshot


class QueueNames:
    """Formats `application/connection/queue`, without the parts that every queue has in common."""

    def __init__(self, snapshot: Snapshot) -> None:
        # Sources that are down count too, so that an outage does not rename the other queues.
        owners = {(queue.application, queue.connection) for queue in snapshot.queues} | {
            (source.application, source.connection)
            for source in snapshot.sources
            if source.source == "queues"
        }
        applications = {application for application, _ in owners}
        self._owners = owners
        self._with_application = len(applications | {view.application for view in snapshot.failed_jobs}) > 1
        self._with_connection = len(owners) > len(applications)

    def of(self, queue: QueueView) -> str:
        return self.format(queue.application, queue.connection, queue.queue)

    def format(self, application: str, connection: str, queue: str) -> str:
        # A row of `failed_jobs` can name a connection that is not watched.
        with_connection = self._with_connection or (application, connection) not in self._owners
        return "/".join(
            [
                *([application] if self._with_application else []),
                *([connection] if with_connection else []),
                queue,
            ]
        )

    def place_of(self, problem: Problem) -> str:
        labels = problem.labels
        if {"application", "connection", "queue"} <= labels.keys():
            return self.format(labels["application"], labels["connection"], labels["queue"])
        if "server" in labels:
            return " on ".join(filter(None, map(labels.get, ("application", "server"))))
        return "/".join(filter(None, map(labels.get, ("application", "connection"))))
