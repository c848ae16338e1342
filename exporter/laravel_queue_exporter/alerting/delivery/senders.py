"""The function that sends to each type of receiver. It returns, or raises DeliveryError."""

from collections.abc import Callable

from laravel_queue_exporter.alerting.delivery import alertmanager, chat_and_mail, pagerduty
from laravel_queue_exporter.model.notifications import Notification
from laravel_queue_exporter.model.receivers import Receiver, ReceiverType

_SENDERS: dict[ReceiverType, Callable[[Receiver, Notification, str], None]] = {
    "pagerduty": pagerduty.send,
    "alertmanager": alertmanager.send_to_api,
    "webhook": alertmanager.send_to_webhook,
    "apprise": chat_and_mail.send,
}


def send(receiver: Receiver, notification: Notification, base_url: str) -> None:
    _SENDERS[receiver.type](receiver, notification, f"{base_url}/")
