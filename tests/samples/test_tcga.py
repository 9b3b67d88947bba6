import csv
import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from napari_glioma.core.errors import Cancelled, GliomaError
from napari_glioma.core.files import cache_folder
from napari_glioma.samples import TCGA_SAMPLES, Sample, fetch_sample

BODY = bytes(range(256)) * 4000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"/dropped": BODY[:300_000], "/altered": BODY[::-1]}.get(self.path, BODY))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def sample_at(server, path):
    url = f"http://127.0.0.1:{server.server_port}{path}"
    return Sample("TCGA-00-0000", "test", url, hashlib.md5(BODY).hexdigest(), len(BODY))


def downloads():
    return list((cache_folder() / "samples").iterdir())


def test_a_sample_is_fetched_once_with_progress_and_no_token(server):
    steps = []
    path = fetch_sample(sample_at(server, "/slide"), lambda stage, done, total: steps.append(done / total))
    assert path.read_bytes() == BODY
    assert steps == sorted(steps) and steps[0] < steps[-1] == 1
    assert fetch_sample(sample_at(server, "/slide")) == path
    [(_, headers)] = server.requests
    assert "X-Auth-Token" not in headers


@pytest.mark.parametrize(
    ("path", "cause"), [("/dropped", "Could not download"), ("/missing", "Could not download"), ("/altered", "damaged")]
)
def test_a_failed_download_leaves_no_file(server, path, cause):
    with pytest.raises(GliomaError, match=cause):
        fetch_sample(sample_at(server, path))
    assert downloads() == []


def test_a_cancelled_download_leaves_no_file(server):
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        fetch_sample(sample_at(server, "/slide"), cancel)
    assert downloads() == []


def test_a_damaged_copy_is_fetched_again(server):
    fetch_sample(sample_at(server, "/slide")).write_bytes(b"half")
    assert fetch_sample(sample_at(server, "/slide")).read_bytes() == BODY


def test_a_fetched_sample_needs_no_server(server):
    sample = sample_at(server, "/slide")
    assert fetch_sample(sample) == fetch_sample(replace(sample, url=sample_at(server, "/missing").url))


def test_samples_match_the_manifest_and_were_not_trained_on(real_data):
    with (real_data / "tcga-slides.tsv").open() as table:
        manifest = {row["id"]: row for row in csv.DictReader(table, delimiter="\t")}
    cohort = (real_data / "cohort" / "cohort.csv").read_text()
    for sample in TCGA_SAMPLES:
        row = manifest[sample.url.rpartition("/")[2]]
        assert (sample.patient, sample.md5, sample.size) == (row["patient"], row["md5"], int(row["size"]))
        assert sample.patient not in cohort
