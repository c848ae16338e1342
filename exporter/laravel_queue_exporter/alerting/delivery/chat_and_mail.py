"""Sends to chat, mail and the other services that apprise supports."""

import re

from laravel_queue_exporter.alerting.delivery import wording
from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.model.notifications import Notification
from laravel_queue_exporter.model.receivers import Receiver

# Discord and Mattermost act on mentions even in plain text, and mail readers decode `=?` in a subject.
_SPECIAL = re.compile(r"(?<!\w)@|@(?=everyone|here)|=(?=\?)")
_ZERO_WIDTH_SPACE = "\u200b"


def send(receiver: Receiver, notification: Notification, page_url: str) -> None:
    import apprise

    kinds = {"critical": apprise.NotifyType.FAILURE, "warning": apprise.NotifyType.WARNING}
    kind = kinds.get(notification.alerts[0].problem.severity, apprise.NotifyType.INFO)
    services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    services.add([receiver.url])  # In a list, because apprise splits a string at its commas.
    sent = services.notify(
        title=_escaped(wording.title(notification)),
        body=_escaped(wording.body(notification, page_url)),
        notify_type=kind if notification.firing else apprise.NotifyType.SUCCESS,
        body_format=apprise.NotifyFormat.TEXT,
    )
    if not sent:
        raise DeliveryError("apprise could not send it. Run `apprise -vv -b test URL` to see why")


def _escaped(text: str) -> str:
    return _SPECIAL.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
