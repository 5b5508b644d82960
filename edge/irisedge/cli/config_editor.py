"""Edit a configuration file in place."""

import stat
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from irisedge import filesystem


def write_settings(config_path: Path, settings: Mapping[str, Mapping[str, object]]) -> None:
    """Write `settings`, by section and key, to `config_path`; None removes a key. All other lines stay."""
    config_path = config_path.resolve()
    document = tomlkit.parse(config_path.read_text(encoding="utf-8-sig"))
    for section, values in settings.items():
        for key, value in values.items():
            if value is None:
                document.get(section, {}).pop(key, None)
            else:
                document.setdefault(section, tomlkit.table())[key] = value
    mode = stat.S_IMODE(config_path.stat().st_mode)
    filesystem.write_atomically(config_path, tomlkit.dumps(document).encode(), mode)
