import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client

import swarmdx
from tests.patients import patients
from tests.runs.test_long_runs import wait_until

FRAME = patients(150)


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, and its two worker processes."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--host=127.0.0.1",
                "--no-dashboard",
            ]
            command += ["--dashboard-address=127.0.0.1:0"]
            process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port=0", f"--scheduler-file={file}")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads=1", "--no-nanny") for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def test_a_cluster_gives_the_local_result_even_if_a_worker_dies(cluster):
    address, workers = cluster
    local = swarmdx.fit(FRAME, "diagnosis", jobs=1)
    assert swarmdx.fit(FRAME, "diagnosis", cluster=address).results == local.results

    def kill_one(stage, done, total):
        if done == 4:
            workers[0].kill()

    survived = swarmdx.fit(FRAME, "diagnosis", cluster=address, progress=kill_one)
    assert workers[0].wait(10) != 0
    assert survived.results == local.results
    assert survived.predictions.equals(local.predictions)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(swarmdx.InputError, match="No Dask scheduler answers"):
            swarmdx.fit(FRAME, "diagnosis", cluster=address)
