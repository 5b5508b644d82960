"""Runs the manual's `sh` and `python` blocks, and checks its links. Blocks fenced as `console` or `py` are not run."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import click
import pytest
from support.process import require_or_skip, wait_until

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXTERNAL_PROGRAMS = ["age", "curl", "openssl", "rsync"]
DEFAULT_ADDRESS = "127.0.0.1:8080"
SERVER_LINE = re.compile(r"(?m)^(irisedge (?:serve|sbi)\b[^#&\n]*).*\n")
INSTALLED_CONFIG = "installed.toml"  # stands in for /etc/irisedge/device.toml
TIMEOUT_SECONDS = 300


def find_runnable_blocks(page):
    """Return the language and the code of each block. The blocks that train models are run by the tools' tests."""
    blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text())
    return [(language, code) for language, code in blocks if "irisedge-tools" not in code]


def adapt_shell_code(code):
    """Replace what needs an installed device, and shorten the commands that run for a fixed time."""
    code = code.replace("\\\n", " ")
    code = re.sub(r"(?m)^(sudo )?(systemctl|journalctl) .*\n", "", code)
    code = re.sub(r"(?m)^sudo (irisedge (?!records)[\w-]+)", rf"\1 --config {INSTALLED_CONFIG}", code)
    code = re.sub(r"(?m)^sudo ", "", code)
    code = re.sub(r"(?m)^(irisedge (?:bench|record)\b.*?) --seconds \S+", r"\1", code)
    code = re.sub(r"(?m)^irisedge (bench|record)\b", r"irisedge \1 --seconds 0.3", code)
    # A benchmark takes seconds however short it is, so unless it writes or reads a report only its options are checked.
    return re.sub(r"(?m)^irisedge bench\b(?!.*\.json)", "irisedge bench --help", code)


@contextmanager
def start_server(command_line):
    """Run `command_line` on a free port, and yield the address that it prints."""
    with subprocess.Popen(["bash", "-c", f"exec {command_line} --port 0"], stdout=subprocess.PIPE) as process:
        try:
            match = re.search(r"http://(127\.0\.0\.1:\d+)", process.stdout.readline().decode())
            assert match, f"`{command_line}` printed no URL"
            yield match[1]
        finally:
            process.terminate()


def is_healthy(address):
    try:
        with urlopen(f"http://{address}/healthz", timeout=TIMEOUT_SECONDS):
            return True
    except HTTPError:
        return False


def run_block(language, code):
    if language == "python":
        subprocess.run([sys.executable, "-c", code], check=True, timeout=TIMEOUT_SECONDS)
        return
    # Splitting on a pattern with one group puts the server command lines at the odd indices.
    for index, part in enumerate(SERVER_LINE.split(adapt_shell_code(code))):
        if index % 2:
            with start_server(part):
                pass
        else:
            subprocess.run(["bash", "-exo", "pipefail", "-c", part], check=True, timeout=TIMEOUT_SECONDS)


def get_page_id(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if find_runnable_blocks(page)], ids=get_page_id)
def test_page_blocks_exit_with_status_0(page, workspace):
    (workspace / INSTALLED_CONFIG).write_text("[illuminator]\npin = 17\n")
    blocks = find_runnable_blocks(page)
    all_code = "".join(code for _, code in blocks)
    for program in EXTERNAL_PROGRAMS:
        if re.search(rf"\b{program} -", all_code):
            require_or_skip(shutil.which(program), f"{program} is not installed")
    with ExitStack() as stack:
        address = DEFAULT_ADDRESS
        if DEFAULT_ADDRESS in all_code:
            address = stack.enter_context(start_server("irisedge serve --source demo"))
            wait_until(lambda: is_healthy(address))
        for language, code in blocks:
            run_block(language, code.replace(DEFAULT_ADDRESS, address))


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_page_links_have_existing_targets(page):
    broken_links = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in list_anchors(path)):
            broken_links.append(f"{target}#{anchor}")
    assert broken_links == []


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_subcommands(command, command_line):
    """Yield the command line and the command of every subcommand, at any depth."""
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else []:
        subcommand = command.get_command(context, name)
        yield f"{command_line} {name}", subcommand
        yield from list_subcommands(subcommand, f"{command_line} {name}")


@pytest.mark.parametrize("program", ["irisedge", "irisedge-tools"])
def test_command_help_has_example(program):
    commands = dict(list_subcommands(entry_points(group="console_scripts")[program].load(), program))
    assert len(commands) >= 5
    assert [line for line, command in commands.items() if line not in command.help.partition("Example:")[2]] == []
