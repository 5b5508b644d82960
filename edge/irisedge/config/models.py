"""The `[models]` section."""

from typing import Annotated

from msgspec import Meta

from irisedge.config.base import StrictStruct


class ModelsConfig(StrictStruct, frozen=True):
    directory: Annotated[str, Meta(min_length=1)] | None = None  # a path, or the name of a shipped set
