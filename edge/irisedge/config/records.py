"""The `[records]` section."""

from typing import Annotated

from msgspec import Meta

from irisedge.config.base import StrictStruct


class RecordsConfig(StrictStruct, frozen=True):
    store: str = "~/.local/share/irisedge/captures"  # used only if there are recipients
    recipients: tuple[Annotated[str, Meta(pattern="^age1[a-z0-9]+$")], ...] = ()
    device_key: str | None = None  # by default, device.key in `kiosk.credentials`
    attempt_log: str | None = None  # by default, attempts.jsonl in `kiosk.credentials`
