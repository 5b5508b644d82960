import json
import unicodedata
from typing import get_args

import msgspec
import pytest

from irisedge.acquisition.messages import load_messages
from irisedge.config.kiosk import KioskConfig, Language
from irisedge.core.capture import Instruction, Outcome
from irisedge.errors import ConfigError


def flatten_messages(value, path=()):
    """Return each string by its path of keys and indices."""
    if isinstance(value, str):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: text for name, item in items for key, text in flatten_messages(item, (*path, name)).items()}


def load_translation(directory, content, **settings):
    (directory / "words.json").write_bytes(content)
    return load_messages(KioskConfig(words=str(directory / "words.json"), **settings))


def test_english_has_text_for_each_instruction_and_outcome():
    messages = load_messages()
    assert set(messages.instructions) == set(get_args(Instruction))
    assert set(messages.screens) >= set(get_args(Outcome))


@pytest.mark.parametrize("language", sorted(set(get_args(Language)) - {"en"}))
def test_shipped_translation_is_complete_and_marked_as_machine_made(language):
    english = flatten_messages(msgspec.to_builtins(load_messages()))
    messages = load_messages(KioskConfig(language=language))
    translated = flatten_messages(msgspec.to_builtins(messages))
    assert translated.keys() == english.keys()
    assert [path for path in english if translated[path] == english[path]] == []
    assert messages.language == language
    assert "Machine translation" in messages.note


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_translation_overrides_shipped_language(tmp_path, encoding):
    messages = load_translation(tmp_path, '{"buttons": {"start": "¡Ya!"}}'.encode(encoding), language="es")
    assert messages.buttons == {"start": "¡Ya!", "retry": "Reintentar", "cancel": "Cancelar"}


def test_control_characters_become_spaces_and_joiners_stay(tmp_path):
    text = "a\x1b]0;b\x07\x9b2J\r\n\u202e\ud800c\u200cd"
    content = json.dumps({"title": text, "instructions": {"up": text}, "screens": {"ready": [text, text]}})
    messages = load_translation(tmp_path, content.encode())
    assert messages.instructions["up"] == "a ]0;b 2J c\u200cd"
    all_text = "".join(flatten_messages(msgspec.to_builtins(messages)).values())
    assert {unicodedata.category(character) for character in all_text}.isdisjoint({"Cc", "Cs"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"buttons": {"\\u001b[2J": ""}}', r"unknown key '\\x1b\[2J'"),
        (b'{"buttons": "Start"}', r"\$\.buttons"),
        (b'{"screens": {"ready": [1]}}', r"\$\.screens"),
        (b"[]", "Expected `object`"),
        (b'{"title": "\xe9"}', "utf-8"),
        (b"{", "line 1"),
    ],
)
def test_invalid_translation_is_rejected_with_cause(tmp_path, content, cause):
    with pytest.raises(ConfigError, match=cause):
        load_translation(tmp_path, content)
