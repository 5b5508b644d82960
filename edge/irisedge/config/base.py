"""The base class of all configuration sections."""

import os
from typing import Any

import msgspec

from irisedge.errors import ConfigError


class ValidatingMeta(msgspec.StructMeta):
    """Validates a constructor's arguments, which msgspec does only when it decodes or converts."""

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        field_names = cls.__struct_fields__
        if len(args) > len(field_names):
            raise TypeError(f"{cls.__name__} takes at most {len(field_names)} positional arguments")
        settings = dict(**dict(zip(field_names, args, strict=False)), **kwargs)
        try:
            return msgspec.convert(msgspec.to_builtins(settings, enc_hook=_convert_to_builtin), cls)
        except msgspec.ValidationError as error:
            raise ConfigError(format_validation_error(error)) from None


class StrictStruct(msgspec.Struct, metaclass=ValidatingMeta, frozen=True, forbid_unknown_fields=True):
    """An immutable section whose constructor raises ConfigError for an unknown key or an invalid value.

    A subclass checks combinations of values in `__post_init__`, and raises ValueError there.
    """


def format_validation_error(error: msgspec.ValidationError) -> str:
    """Return the message of `error`, with each key written as in TOML."""
    return str(error).replace("`$.", "`")


def _convert_to_builtin(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # a NumPy scalar or array; this module must not import NumPy
        return value.tolist()
    raise ConfigError(f"a setting cannot have the type {type(value).__name__}")
