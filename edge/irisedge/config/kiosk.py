"""The `[kiosk]` section."""

from typing import Annotated, Literal

from msgspec import Meta

from irisedge.config.base import StrictStruct

Language = Literal["en", "es", "fr", "ar", "hi", "zh"]


class KioskConfig(StrictStruct, frozen=True):
    """The settings of `irisedge serve`."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8080
    names: tuple[str, ...] = ()  # accepted in the Host header, besides localhost and `host`
    certificate: str | None = None  # the path of a PEM file
    key: str | None = None  # the path of a PEM file
    credentials: str = "~/.local/state/irisedge"  # the directory of the token files
    result_seconds: Annotated[float, Meta(gt=0, le=3600)] = 120  # how long the API retains a result
    language: Language = "en"  # of the shipped messages
    words: str | None = None  # the path of a translation of words.json, which overrides `language`
