"""Sends to chat, mail and the other services that apprise supports."""

import html
import re
from typing import TYPE_CHECKING

from laravel_queue_exporter.alerting.delivery import wording
from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.model.notifications import Notification
from laravel_queue_exporter.model.receivers import Receiver

if TYPE_CHECKING:
    from apprise import NotifyBase

# What apprise puts around a title that goes into the body.
_TITLE_MARKUP_BYTES = 16
# Discord and Mattermost act on mentions even in plain text, and mail readers decode `=?` in a subject.
_SPECIAL = re.compile(r"(?<!\w)@|@(?=everyone|here)|=(?=\?)")
_ZERO_WIDTH_SPACE = "\u200b"


def send(receiver: Receiver, notification: Notification, page_url: str) -> None:
    import apprise

    kinds = {"critical": apprise.NotifyType.FAILURE, "warning": apprise.NotifyType.WARNING}
    kind = kinds.get(notification.alerts[0].problem.severity, apprise.NotifyType.INFO)
    services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    services.add([receiver.url])  # In a list, because apprise splits a string at its commas.
    title, body = _fitted(notification, page_url, services[0])
    sent = services.notify(
        title=_escaped(title),
        body=_escaped(body),
        notify_type=kind if notification.firing else apprise.NotifyType.SUCCESS,
        body_format=apprise.NotifyFormat.TEXT,
    )
    if not sent:
        raise DeliveryError("apprise could not send it. Run `apprise -vv -b test URL` to see why")


def _fitted(notification: Notification, page_url: str, service: "NotifyBase") -> tuple[str, str]:
    """The title and the body, within the limits that apprise records for the service but does not apply."""
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    form = service.resolve_format(NotifyFormat.TEXT)

    def size(text: str) -> int:
        """Services count characters or bytes, before or after escaping. This is the most that any counts."""
        text = _escaped(text)
        sent: str = convert_between(NotifyFormat.TEXT, form, text)  # type: ignore[no-untyped-call]
        return max(len(sent.encode()), len(html.escape(text, quote=False).encode()))

    room, title_room = service.body_maxlen, service.title_maxlen
    shares_room = title_room <= 0 or service.overflow_amalgamate_title
    if shares_room:
        title_room = min(title_room if title_room > 0 else room, room // 2)
    title = wording.cut(wording.title(notification), lambda text: size(text) <= title_room)
    if shares_room:
        room -= size(title) + _TITLE_MARKUP_BYTES
    return title, wording.body(notification, page_url, lambda text: size(text) <= room)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
