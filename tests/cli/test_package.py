import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The checkout's directories, and their paths in the wheel.
PACKAGE_PATHS = {
    "edge/irisedge": "irisedge",
    "tools/irisedge_tools": "irisedge_tools",
    "models": "irisedge/models",
    "firmware_config/profiles": "irisedge/profiles",
}


def test_wheel_contains_every_package_file_except_checkpoints_and_docs(tmp_path):
    ignore_generated = shutil.ignore_patterns(".*", "*.egg-info", "build", "captures")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignore_generated)
    script = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=source, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info" not in name}
    expected_names = {
        f"{wheel_path}/{file.relative_to(source / directory)}"
        for directory, wheel_path in PACKAGE_PATHS.items()
        for file in (source / directory).rglob("*")
        if file.is_file() and file.suffix not in (".md", ".pt", ".pyc")
    }
    assert "irisedge/models/manifest.json" in names
    assert names == expected_names


def test_device_commands_import_no_training_code():
    script = "import sys, irisedge.cli.main as cli; cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "irisedge.vision.pipeline" in modules
    assert not {"torch", "tensorflow", "jax", "irisedge_tools"} & set(modules)
