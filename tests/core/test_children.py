"""No child process outlives nookvox, however that ends."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from nookvox.core.children import end_with_us
from rig.waiting import wait_until
from support.command import NOOKVOX, Service, children
from support.processes import has_ended, worker_of
from support.whisper import save_miniature


def assert_all_end(pids, ending):
    """`ending` ends their parent. Those that live on are not left behind."""
    try:
        assert not any(map(has_ended, pids))
        ending()
        wait_until(lambda: all(map(has_ended, pids)), "the children to end", 10)
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                if not has_ended(pid):
                    os.kill(pid, signal.SIGKILL)


def test_a_killed_satellite_takes_its_stalled_microphone_its_hooks_and_their_children_along(data_dir, tmp_path):
    def noting_pids(script):
        return f"""sh -c 'trap "" HUP INT TERM PIPE IO; sleep 300 & echo $! >> {tmp_path}/pids; {script}'"""

    def noted():
        return [int(pid) for pid in (tmp_path / "pids").read_text().split()]

    (tmp_path / "pids").touch()
    stalled = noting_pids(f"echo $$ >> {tmp_path}/pids; wait")
    flags = ["--mic-command", stalled, "--snd-command", "cat", "--duck-volume", "1", "--echo-monitor", "off"]
    flags += ["--startup-command", noting_pids("exit"), "--connected-command", stalled]
    with closing(Service("satellite", *flags, data_dir=data_dir)) as satellite, satellite.client() as client:
        client.send("run-satellite")
        wait_until(lambda: len(noted()) == 5, "the microphone and both hooks to start")
        worker = worker_of(satellite, "wake")
        os.kill(worker, signal.SIGSTOP)  # so that it cannot notice anything by itself
        assert_all_end([*noted(), worker], satellite.kill)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_a_conversion_ends_with_its_service(models, tmp_path, spawn, number):
    flags = ["--model", save_miniature(tmp_path / "model"), "--device", "cpu", "--data-dir", tmp_path]
    service = spawn([NOOKVOX, "asr", "--uri", "127.0.0.1:0", "--no-zeroconf", *flags])
    (converter,) = wait_until(lambda: children(service.pid, "whisper_converter"), "the conversion")
    os.kill(converter, signal.SIGSTOP)  # a real model takes minutes
    assert_all_end([converter], lambda: service.send_signal(number))


def test_children_that_have_ended_cost_no_file_descriptors_and_those_that_run_are_left_alone():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as lasting:
        end_with_us(lasting.pid)
        before = len(list(Path("/proc/self/fd").iterdir()))
        for _ in range(50):
            with subprocess.Popen(["true"], start_new_session=True) as brief:
                end_with_us(brief.pid, whole_group=True)
        assert len(list(Path("/proc/self/fd").iterdir())) <= before + 10
        lasting.communicate(b"\n")
    assert lasting.returncode == 0
