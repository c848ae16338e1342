"""Works through one receiver's outbox, on a task of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable

from laravel_queue_exporter.alerting.delivery.dispatcher import Alerts, Dispatcher
from laravel_queue_exporter.alerting.delivery.http import as_failure
from laravel_queue_exporter.alerting.delivery.outbox import Entry
from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.alerting.delivery.wording import title
from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.model.notifications import SavedReceiver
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
        self._backoff = self._retry_after = self._failed_at = 0.0
        self._probe: Entry | None = None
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
        outbox = self._dispatcher.outbox
        with self._lock:
            entry, self._probe = self._probe, None
            if entry is None:
                # A new notification does not wait out the backoff, which may be due to another's fault.
                backoff = min(self._backoff, _FIRST_BACKOFF) if outbox.has_untried else self._backoff
                if (delay := self._failed_at + max(backoff, self._retry_after) - time.monotonic()) > 0:
                    return delay
                if (entry := outbox.next_in_turn()) is None:
                    return math.inf
            unsaved, self._unsaved = self._unsaved, False
        self._idle.clear()
        try:
            if unsaved:
                self._request_save(_SAVE_TIMEOUT_SECONDS)
            self._attempt(entry)
        finally:
            self._idle.set()
        return 0

    def _attempt(self, entry: Entry) -> None:
        try:
            send(self._receiver, entry.notification, self._base_url)
        except Exception as error:  # noqa: BLE001 - a bug must not repeat one notification for ever
            self._note_failure(entry, error)
            return
        with self._lock:
            self._dispatcher.outbox.note_accepted(entry)
        self._request_save(0)
        if self._error:
            log.info("The receiver %s accepts notifications again", self._receiver.name)
        self._sent, self._error = self._sent + 1, None
        self._backoff = self._retry_after = 0

    def _note_failure(self, entry: Entry, error: Exception) -> None:
        name, outbox, failure = self._receiver.name, self._dispatcher.outbox, as_failure(error)
        with self._lock:
            # A receiver that asks for a pause has found no fault with the notification.
            dropped = (outbox.note_failed(entry) and not failure.retry_after) or failure.final
            if dropped:
                outbox.remove(entry)
            elif not failure.retry_after:
                self._probe = outbox.probe_after(entry)
        self._failed += 1
        if dropped:
            self._refused += 1
            self._request_save(0)
            log.error(
                "The receiver %s refused a notification (%s). It will not be sent again: %s",
                *(name, failure, title(entry.notification)),
            )
        else:
            if str(failure) != self._error:
                log.warning(
                    "The receiver %s is failing: %s. Its notifications are kept and retried.",
                    *(name, failure),
                    exc_info=None if failure is error else error,
                )
            self._backoff = min(2 * self._backoff or _FIRST_BACKOFF, _MAX_BACKOFF)
            self._failed_at, self._retry_after = time.monotonic(), min(failure.retry_after, _MAX_RETRY_AFTER)
        self._error = str(failure)
