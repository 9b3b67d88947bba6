import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from napari_glioma.core.errors import Cancelled, GliomaError
from napari_glioma.inference.worker import Worker
from tests.session import worker_functions as functions


@pytest.fixture
def worker():
    yield (worker := Worker())
    worker.close()


def cancel(*_):
    raise Cancelled


def wait_for_end(pid):
    for _ in range(3000):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
    pytest.fail("The worker lives on.")


def test_calls_run_side_by_side_in_a_fresh_process_with_hints_in_and_previews_out(worker):
    pid, inherited = worker.call(functions.identify)
    assert pid != os.getpid() and not inherited
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(worker.call, functions.report_for_ever)
        seen = {0}
        assert worker.call(functions.echo_hints, 3, preview=seen.add, hint=lambda: max(seen) + 1) == 3
        assert seen == {0, 1, 2}
        worker.close()
        assert isinstance(endless.exception(), Cancelled)
    wait_for_end(pid)


def test_cancelling_keeps_the_process_unless_it_is_stuck(worker, monkeypatch):
    first, _ = worker.call(functions.identify)
    with pytest.raises(Cancelled):
        worker.call(functions.report_for_ever, progress=cancel)
    assert worker.call(functions.identify)[0] == first
    monkeypatch.setattr("napari_glioma.inference.worker.PATIENCE_SECONDS", 0.01)
    with pytest.raises(Cancelled):
        worker.call(functions.hang, progress=cancel)
    wait_for_end(first)
    assert worker.call(functions.identify)[0] != first


@pytest.mark.parametrize(
    ("how", "message"), [("clear", "^Choose another folder.$"), ("memory", "out of memory"), ("crash", "stopped")]
)
def test_a_failure_is_a_sentence_and_the_next_call_works(worker, how, message):
    with pytest.raises(GliomaError, match=message):
        worker.call(functions.fail, how)
    assert worker.call(functions.identify)


def test_a_killed_caller_leaves_no_orphan_and_its_script_runs_once(tmp_path, request):
    (script := tmp_path / "script.py").write_text(
        f"import sys; sys.path.insert(0, {str(request.config.rootpath)!r})\n"
        "from napari_glioma.inference.worker import Worker\n"
        "from tests.session.worker_functions import hang, identify\n"
        "worker = Worker()\n"
        "pid, _ = worker.call(identify)\n"
        "worker.call(hang, progress=lambda *_: print(pid, flush=True))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as caller:
        pid = int(caller.stdout.readline())
        caller.kill()
    wait_for_end(pid)
