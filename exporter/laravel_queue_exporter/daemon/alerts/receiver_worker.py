"""Works through one receiver's outbox, on a task of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable

from laravel_queue_exporter.alerting.delivery.dispatcher import Alerts, Dispatcher
from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.alerting.delivery.wording import title
from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.model.notifications import Notification, SavedReceiver
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import DeliveryView

log = logging.getLogger(__name__)

_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_RETRY_AFTER = 1, 30, 3600
# A disk that is slow must not hold up a page.
_SAVE_TIMEOUT_SECONDS = 0.3

# Has the state saved at once, and waits for that for at most so many seconds.
RequestSave = Callable[[float], None]


class ReceiverWorker:
    """A notification is on disk before it is sent, and stays there until it is accepted."""

    def __init__(
        self, receiver: Receiver, saved: SavedReceiver, base_url: str, request_save: RequestSave
    ) -> None:
        self.task = daemon_task(f"send to {receiver.name}", self._deliver)
        self._receiver = receiver
        self._base_url = base_url
        self._request_save = request_save
        self._dispatcher = Dispatcher(receiver, saved)
        self._lock = threading.Lock()  # Never held across I/O.
        self._idle = threading.Event()
        self._idle.set()
        self._unsaved = False
        self._backoff = self._not_before = 0.0
        self._sent = self._failed = self._refused = 0
        self._error: str | None = None

    def dispatch(self, alerts: Alerts, now: float, clock_offset: float) -> None:
        with self._lock:
            wrote = self._dispatcher.dispatch(alerts, now, clock_offset)
            self._unsaved |= wrote
        if wrote:
            self._request_save(0)
            self.task.wake()

    def save(self) -> SavedReceiver:
        with self._lock:
            return self._dispatcher.saved_state()

    def view(self) -> DeliveryView:
        outbox = self._dispatcher.outbox
        return DeliveryView(
            receiver=self._receiver.name,
            sent=self._sent,
            failed=self._failed,
            dropped=self._refused + outbox.coalesced,
            waiting=len(outbox.notifications),
            error=self._error,
        )

    def wait_until_idle(self, seconds: float) -> None:
        self._idle.wait(seconds)

    def _deliver(self) -> float:
        if (delay := self._not_before - time.monotonic()) > 0:
            return delay
        with self._lock:
            if not self._dispatcher.outbox.notifications:
                return math.inf
            notification, unsaved, self._unsaved = (
                self._dispatcher.outbox.notifications[0],
                self._unsaved,
                False,
            )
        self._idle.clear()
        try:
            if unsaved:
                self._request_save(_SAVE_TIMEOUT_SECONDS)
            if self._attempt(notification):
                with self._lock:
                    self._dispatcher.outbox.remove_first()
                self._request_save(0)
        finally:
            self._idle.set()
        return 0

    def _attempt(self, notification: Notification) -> bool:
        """Whether the notification is done with."""
        name = self._receiver.name
        try:
            send(self._receiver, notification, self._base_url)
        except DeliveryError as error:
            self._failed += 1
            if error.final:
                self._refused += 1
                log.error(  # noqa: TRY400 - no bug, so no traceback
                    "The receiver %s refused a notification (%s). It will not be sent again: %s",
                    name,
                    error,
                    title(notification),
                )
            else:
                if str(error) != self._error:
                    log.warning(
                        "The receiver %s is failing: %s. Its notifications are kept and retried.", name, error
                    )
                self._backoff = min(2 * self._backoff or _FIRST_BACKOFF, _MAX_BACKOFF)
                delay = max(self._backoff, min(error.retry_after, _MAX_RETRY_AFTER))
                self._not_before = time.monotonic() + delay
            self._error = str(error)
            return error.final
        if self._error:
            log.info("The receiver %s accepts notifications again", name)
        self._sent, self._backoff, self._error = self._sent + 1, 0, None
        return True
