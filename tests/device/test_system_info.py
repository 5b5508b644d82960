import subprocess

import pytest

from irisedge.config.loader import Config
from irisedge.diagnostics import health_checks, system_info


def test_hung_vcgencmd_is_neither_awaited_nor_started_again(monkeypatch, tmp_path):
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\nexec sleep 600")
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(system_info, "_timed_out_commands", {})
    monkeypatch.setattr(system_info, "VCGENCMD_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(system_info, "RETRY_DELAY_SECONDS", 0)
    monkeypatch.setattr("os.killpg", lambda *_: None)  # a process that is blocked in the firmware survives SIGKILL
    processes = []
    start_process = subprocess.Popen

    def start_and_record_process(*arguments, **options):
        processes.append(start_process(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", start_and_record_process)
    try:
        assert [health_checks.check_power().status for _ in range(3)] == ["unknown"] * 3
        assert len(processes) == 1
    finally:
        for process in processes:
            process.kill()
            process.communicate()
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x0")
    monkeypatch.setattr(system_info, "VCGENCMD_TIMEOUT_SECONDS", 60)
    assert health_checks.check_power().status == "ok"


@pytest.mark.parametrize(
    ("swap_entries", "controllers", "expected_status"),
    [("", "cpu", "ok"), ("/var/swap file 1 0 -2\n", "cpu memory", "ok"), ("/var/swap file 1 0 -2\n", "cpu", "warning")],
)
def test_swap_check_warns_if_systemd_cannot_exclude_the_service(
    monkeypatch, tmp_path, swap_entries, controllers, expected_status
):
    (tmp_path / "swaps").write_text(f"Filename Type Size Used Priority\n{swap_entries}")
    (tmp_path / "controllers").write_text(controllers)
    monkeypatch.setattr(system_info, "SWAPS_PATH", tmp_path / "swaps")
    monkeypatch.setattr(system_info, "CGROUP_CONTROLLERS_PATH", tmp_path / "controllers")
    assert health_checks.run_checks(Config(), None, tmp_path)["swap"].status == expected_status
