"""The time and memory that a capture takes in a new process."""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from irisedge.diagnostics.benchmark.report import StartUp
from irisedge.errors import BenchmarkError
from irisedge.inference import runtime
from irisedge.sources.demo import render_demo_frame
from irisedge.vision.png import encode_png

RUN_COUNT = 3
# A child inherits its parent's ru_maxrss, so it prints its own high-water mark, in KiB, instead.
_CLI_SCRIPT = """import atexit, pathlib, irisedge.cli.main
status = pathlib.Path('/proc/self/status')
atexit.register(lambda: print(status.read_text().split('VmHWM:')[1].split()[0]))
irisedge.cli.main.main()"""


def measure_start_up(model_directory: Path) -> StartUp:
    """Time `irisedge capture` of one rendered 640x480 frame, and a process that only imports the libraries.

    Raises:
        BenchmarkError: A process failed, or the models in `model_directory` did not capture the eye.
    """
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "eye.png").write_bytes(encode_png(render_demo_frame(50)[0]))
        Path(directory, "device.toml").write_text('[kiosk]\ncredentials = "."')  # keeps the key and the log here
        options = ["--source", "eye.png", "--out", ".", "--config", "device.toml"]
        options += ["--models", str(model_directory.absolute())]
        capture_s, output = _time_fastest_run(directory, _CLI_SCRIPT, "capture", *options)
        imports_s, _ = _time_fastest_run(directory, f"import numpy, cv2, {runtime.MODULE}")
    peak_kib = int(output.split()[-1])
    return StartUp(round(1000 * capture_s), round(1000 * imports_s), round(peak_kib * 1024 / 1e6))


def _time_fastest_run(working_directory: str, script: str, *arguments: str) -> tuple[float, str]:
    """Return the seconds and the standard output of the fastest of RUN_COUNT runs of the Python `script`."""
    command = [sys.executable, "-c", script, *arguments]
    runs = []
    for _ in range(RUN_COUNT):
        start = perf_counter()
        process = subprocess.run(command, cwd=working_directory, capture_output=True, text=True)
        runs.append((perf_counter() - start, process.stdout))
        if process.returncode:
            cause = process.stderr.strip().rpartition("\n")[2] or process.stdout.partition("\n")[0]
            raise BenchmarkError(f"start-up was not timed: its process exited with {process.returncode}: {cause}")
    return min(runs)
