"""The `netrig` command that the wheel installs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

import netrig

COMMAND = str(Path(sys.executable).with_name("netrig"))


def test_it_gives_the_same_bits_as_the_module() -> None:
    code = "replicate 100 { draw(normal()) }"
    printed = subprocess.check_output([COMMAND, "eval", f"to_json({code})", "--seed", "7"])
    assert json.loads(printed) == netrig.run(code, seed=7).tolist()


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["--version"], 0, f"netrig {netrig.__version__}"),
        (["eval", "maen"], 1, "unknown name"),
        (["-x"], 2, "Usage: netrig"),
    ],
)
def test_exit_status(arguments: list[str], status: int, shown: str) -> None:
    done = subprocess.run([sys.executable, "-m", "netrig", *arguments], capture_output=True, text=True)
    assert done.returncode == status
    assert shown in done.stdout + done.stderr


def test_ctrl_c_ends_a_script() -> None:
    command = [COMMAND, "eval", "print(1); while true {}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() == b"1\n"
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"Interrupted\n", 130)


def test_ctrl_c_leaves_the_repl_running(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in {"NETRIG_HISTORY": os.fspath(tmp_path / "history"), "NO_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with pexpect.spawn(COMMAND, timeout=120) as repl:
        for line, answer in [("let x = 111; x * 2", "222"), ("x = 0; print(x + 999 + 1); while true {}", "1000")]:
            repl.expect_exact("net> ")
            repl.sendline(line)
            repl.expect_exact(answer)
        repl.sendintr()
        repl.expect_exact("Interrupted")
        repl.expect_exact("net> ")
        repl.sendline("x * 3")
        repl.expect_exact("333")
        repl.expect_exact("net> ")
        repl.sendeof()
        repl.expect(pexpect.EOF)
    assert repl.exitstatus == 0
