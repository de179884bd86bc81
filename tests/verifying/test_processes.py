"""Real processes: threads at import, scripts, signals, and files that misbehave."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from spmd.simulator.workers import Worker, device_worker, job
from tests.conftest import ROOT

from .test_command import Project

POOLED = """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
"""
SCRIPT = """
import os, threading, time
import numpy as np
from spmd import get_rule
from spmd.verify import call, floats, verify

print("started")

def judge(kernel):
    report = verify(get_rule("relu"), [call(floats(4))], kernel=kernel, limit=4, timeout=3, explore=False)
    print(report.status, report.reason, *report.notes)
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def script(project, text):
    (project.folder / "script.py").write_text(SCRIPT + text)
    done = project.python("script.py")
    started, *lines = done.stdout.splitlines()
    assert (done.returncode, started, "started" in done.stderr) == (
        0,
        "started",
        False,
    ), done.stderr
    return lines


def test_a_samples_file_may_use_a_thread_pool(project):
    project.edit("weigh_samples.py", "def kernel", POOLED + "def kernel")
    project.edit("weigh_samples.py", "x * w", "pool.submit(x.__mul__, w).result()")
    done = project.verify("--jobs", "2")
    assert (done.returncode, "2 sound" in done.stdout) == (0, True), done.stderr


def test_a_script_with_threads_and_no_main_guard_is_guarded(project):
    text = """
judge(lambda x: pool.submit(np.maximum, x, 0).result())
judge(lambda x: x if len(x) == 4 else pool.submit(os.abort).result())
"""
    sound, crashed = script(project, POOLED + text)
    assert (sound, "unsound the kernel crashed" in crashed) == ("sound ", True)


def test_a_kernel_that_cannot_be_pickled_still_runs(project):
    text = """
numbers = (n for n in range(9))
judge(lambda x: x if numbers and len(x) == 4 else os.abort())
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
judge(lambda x: np.maximum(x, 0) if numbers else x)
judge(lambda x: x if numbers and len(x) == 4 else time.sleep(99))
"""
    forked, threaded, hung = script(project, text)
    assert forked.startswith("unsound the kernel crashed")
    assert threaded.startswith("sound  the kernel ran unguarded")
    assert hung.startswith("unsound the kernel did not finish")


def test_an_annotation_may_be_imported_for_type_checkers_alone(project):
    """Before Python 3.14 it has to be quoted."""
    name = "NDArray" if sys.version_info >= (3, 14) else "'NDArray'"
    text = f"""
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
def kernel(x: {name}): return np.maximum(x, 0)
judge(kernel)
"""
    assert script(project, text) == ["sound "]


def test_the_kernel_is_the_callers_even_if_patched(project):
    (project.folder / "mine.py").write_text(
        "STEP = 1\ndef kernel(x): return x[::STEP]\n"
    )
    text = "import mine\njudge(mine.kernel)\nmine.STEP = -1\njudge(mine.kernel)"
    assert [line.split()[0] for line in script(project, text)] == ["sound", "unsound"]


@pytest.mark.skipif(
    not os.path.isdir("/proc/self"), reason="it counts threads in /proc"
)
def test_workers_are_forked_from_a_process_with_one_thread():
    with Worker("paddle", "torch") as worker:
        (threads,) = worker.map(
            lambda _: os.listdir(f"/proc/{os.getppid()}/task"), [0], 60
        )
    assert len(threads) == 1


def test_hidden_files_are_skipped(project):
    (project.folder / "rules/.history").mkdir()
    for name in ("._weigh_samples.py", ".history/weigh_samples.py"):
        (project.folder / "rules" / name).write_bytes(b"\0\5\26\7")
    (project.folder / "rules/.#weigh_samples.py").symlink_to("someone@host.1")
    assert project.verify("weigh").returncode == 0


def test_what_files_print_does_not_reach_the_json(project):
    noise = "import os\nprint('a')\nos.write(1, b'b')\nfrom spmd"
    project.edit("weigh_samples.py", "from spmd", noise)
    project.edit("weigh.py", "from spmd", noise)
    (row,) = json.loads(project.verify("weigh", "--json").stdout)
    assert (row["status"], row["unvaried"]) == ("sound", [])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "weigh_samples.py",
            "def kernel",
            "raise SystemExit(0)\ndef kernel",
            "weigh_samples.py:4:1: error: it calls exit(0)",
        ),
        (
            "weigh.py",
            "from spmd",
            "raise SystemExit\nfrom spmd",
            "weigh.py:2:1: error: it calls exit",
        ),
        (
            "weigh_samples.py",
            "def kernel",
            "import os; os._exit(0)\ndef kernel",
            "ended its process",
        ),
        (
            "weigh_samples.py",
            "return x * w",
            "x * w",
            "py:4:1: error: sample 0 fails unsharded: the kernel returns nothing",
        ),
        (
            "weigh_samples.py",
            "return x * w",
            "return x[9]",
            "py:6:1: error: sample 0 fails unsharded: IndexError",
        ),
    ],
)
def test_a_file_that_misbehaves_is_bad_input(project, file, old, new, message):
    project.edit(file, old, new)
    done = project.verify("weigh")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert "Traceback" not in done.stderr


def test_a_failure_has_its_explain_line(project):
    project.edit("weigh_samples.py", "x * w", "(x * w).cumsum(1)")
    (row,) = json.loads(project.verify("weigh_grad", "--json").stdout)
    shown = project.python(*shlex.split(row["failure"]["explain"])[1:])
    assert (shown.returncode, "weigh_grad" in shown.stdout) == (0, True), shown.stderr


def is_alive(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False
    )
    return state.stdout.strip()[:1] not in (b"", b"Z")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("command", signal.SIGTERM, 143),
        ("command", signal.SIGKILL, -9),
        ("server", signal.SIGKILL, 2),
        ("checker", signal.SIGKILL, 2),
        ("kernel", signal.SIGKILL, 2),
    ],
)
def test_a_signal_leaves_no_process_and_no_verdict(project, victim, number, status):
    note = 'import os\nprint(os.getppid(), os.getpid(), file=open("pids", "a"), flush=True)\n'
    project.edit("weigh_samples.py", "def kernel", note + "def kernel")
    hang = 'while len(x) < 2:\n        open("busy", "w").close()'
    project.edit("weigh_samples.py", 'print("noise")', hang)
    with subprocess.Popen(
        [sys.executable, "-m", "generator", "verify", "weigh"],
        cwd=project.folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(project.folder)},
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        wait_for((project.folder / "busy").exists)
        server, checker, _, kernel = map(
            int, (project.folder / "pids").read_text().split()
        )
        pids = {
            "command": command.pid,
            "server": server,
            "checker": checker,
            "kernel": kernel,
        }
        os.kill(pids[victim], number)
        errors = command.communicate(timeout=60)[1]
    assert (command.returncode, "Traceback" in errors) == (status, False), errors
    assert ("was killed" in errors) == (status == 2)
    wait_for(lambda: not any(map(is_alive, pids.values())))


def test_a_worker_that_dies_between_jobs_is_replaced():
    def spoil(_):
        """As a kernel that writes out of bounds does, it kills whatever comes next."""
        job.unpack = lambda _: os.abort()

    with Worker() as worker:
        assert list(worker.map(spoil, [0], 30)) == [None]
        assert list(worker.map(abs, [-1], 30)) == [1]
        assert not worker.is_near


def test_a_crash_that_an_earlier_job_caused_is_not_held_against_a_task():
    def spoil(_):
        os.environ["SPOILT"] = "yes"

    def crash_if_spoilt(_):
        return os.abort() if "SPOILT" in os.environ else "fine"

    with Worker() as worker:
        list(worker.map(spoil, [0], 30))
        assert list(worker.map(crash_if_spoilt, [0], 30)) == ["fine"]
        (death,) = worker.map(lambda _: os.abort(), [0], 30)
    assert death.what.startswith("crashed")


def test_each_gpu_has_one_worker_which_is_no_fork(monkeypatch, tmp_path):
    def seen(_):
        names = "CUDA_VISIBLE_DEVICES", "XLA_PYTHON_CLIENT_PREALLOCATE"
        return *map(os.environ.get, names), "serve_afresh" in sys.orig_argv[2]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with device_worker("cuda") as first, device_worker("cuda") as second:
        found = [outcome for w in (first, second) for outcome in w.map(seen, [0], 60)]
    assert found == [("3", "false", True), ("5", "false", True)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGSTOP])
def test_the_server_stops_whatever_state_it_is_in(project, number):
    text = f"""
from spmd.simulator.workers import Worker, server
server._SECONDS_TO_STOP = 0.5
(pid,) = Worker().map(lambda _: os.getppid(), [0], 60)
os.kill(pid, {int(number)})
server.stop_server()
print(pid)
"""
    (pid,) = script(project, text)
    wait_for(lambda: not is_alive(pid))
