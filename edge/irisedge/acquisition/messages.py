"""The text that a subject reads: `words.json`, its shipped translations, and a deployment's own."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from irisedge.config.base import StrictStruct
from irisedge.config.kiosk import KioskConfig, Language
from irisedge.core.capture import Instruction
from irisedge.core.results import EyeSide
from irisedge.errors import ConfigError

_ENGLISH_PATH = Path(__file__).with_name("words.json")
_TRANSLATION_DIRECTORY = Path(__file__).with_name("translations")
# C0 and C1 controls, line separators, direction overrides and lone surrogates. Joiners and direction marks are text.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]+")


class Messages(StrictStruct, frozen=True):
    """The schema of `words.json`."""

    language: str
    note: str  # for translators; never shown
    title: str
    instructions: dict[Instruction, str]
    screens: dict[str, list[str]]  # a headline and a detail line
    eyes: dict[EyeSide, str]
    progress: dict[str, str]
    buttons: dict[str, str]
    preview: str


def load_messages(config: KioskConfig | None = None) -> Messages:
    """Return the messages of `config.language`, overridden by those in the file `config.words`.

    Control characters become spaces, so that every message is safe to print to a terminal.

    Raises:
        ConfigError: The file is unreadable, or has an unknown key or a value of the wrong type.
    """
    config = config or KioskConfig()
    messages = json.loads(_get_shipped_path(config.language).read_bytes())
    if config.words is None:
        return msgspec.convert(messages, Messages)
    try:
        translation = json.loads(Path(config.words).expanduser().read_bytes())
        return msgspec.convert(_merge_translation(messages, translation), Messages)
    except OSError as error:
        raise ConfigError(f"{config.words}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{config.words}: {error}") from None


def _get_shipped_path(language: Language) -> Path:
    return _ENGLISH_PATH if language == "en" else _TRANSLATION_DIRECTORY / f"{language}.json"


def _merge_translation(defaults: Any, translation: Any) -> Any:
    if isinstance(translation, str):
        return _CONTROL_CHARACTERS.sub(" ", translation)
    if isinstance(translation, list):
        return [_merge_translation(None, line) for line in translation]
    if not (isinstance(defaults, dict) and isinstance(translation, dict)):
        return translation
    if unknown_keys := sorted(translation.keys() - defaults.keys()):
        raise ValueError(f"unknown key {unknown_keys[0]!r}")
    return {key: _merge_translation(default, translation.get(key, default)) for key, default in defaults.items()}
