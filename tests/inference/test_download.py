import hashlib
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from threadkeeper.cli.main import root_command
from threadkeeper.core.formatting import format_size
from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.download import DownloadError, download_files
from threadkeeper.inference.model_files import BASE_REPOSITORY, BASE_REVISION, DOWNLOAD_SIZE_BYTES, ModelFile

CONTENT = random.Random(0).randbytes(700_000)
FILE = ModelFile("weights.bin", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


class HubHandler(BaseHTTPRequestHandler):
    """Redirects to the file's content, as the hub does."""

    def do_GET(self):
        hub = self.server
        if self.path != "/content":
            is_known = self.path == f"/{BASE_REPOSITORY}/resolve/{BASE_REVISION}/{FILE.name}"
            self.send_response(302 if is_known else 404)
            self.send_header("Location", "/content")
            self.end_headers()
            return
        offset = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.supports_ranges else 0
        hub.offsets.append(offset)
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(hub.content) - offset))
        self.end_headers()
        self.wfile.write(hub.content[offset:][: hub.max_response_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.content, server.supports_ranges, server.max_response_bytes, server.offsets = CONTENT, True, None, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_download_stores_the_pinned_file_and_reports_progress(hub, tmp_path):
    reports = []
    download_files(tmp_path / "models", [FILE], lambda *report: reports.append(report))
    assert (tmp_path / "models" / FILE.name).read_bytes() == CONTENT
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == ((0, len(CONTENT)), (len(CONTENT), len(CONTENT)))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_download_creates_the_cache_directory_as_private(hub):
    download_files(get_model_directory(), [FILE])
    assert get_model_directory().parent.stat().st_mode & 0o777 == 0o700


def test_intact_file_needs_no_request_and_no_write(hub, home):
    (home / FILE.name).write_bytes(CONTENT)
    download_files(home, [FILE])
    assert hub.offsets == []
    assert [path.name for path in home.iterdir()] == [FILE.name]


def test_corrupt_file_of_the_right_size_is_replaced(hub, tmp_path):
    (tmp_path / FILE.name).write_bytes(CONTENT[::-1])
    download_files(tmp_path, [FILE])
    assert (tmp_path / FILE.name).read_bytes() == CONTENT


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_interrupted_download_resumes(hub, tmp_path, supports_ranges):
    def interrupt_download(received_bytes, _):
        if received_bytes:
            raise KeyboardInterrupt

    hub.supports_ranges = supports_ranges
    with pytest.raises(KeyboardInterrupt):
        download_files(tmp_path, [FILE], interrupt_download)
    assert not (tmp_path / FILE.name).exists()
    download_files(tmp_path, [FILE])
    assert (tmp_path / FILE.name).read_bytes() == CONTENT
    assert (hub.offsets[-1] > 0) == supports_ranges


def test_dropped_connections_are_retried_while_they_make_progress(hub, tmp_path):
    hub.max_response_bytes = 100_000
    download_files(tmp_path, [FILE])
    assert (tmp_path / FILE.name).read_bytes() == CONTENT
    assert hub.offsets == list(range(0, len(CONTENT), 100_000))


@pytest.mark.parametrize("partial_content", [b"<html>Sign in</html>", CONTENT + b"x"], ids=["wrong", "oversized"])
def test_corrupt_partial_file_is_discarded(hub, tmp_path, partial_content):
    (tmp_path / f"{FILE.name}.partial").write_bytes(partial_content)
    download_files(tmp_path, [FILE])
    assert (tmp_path / FILE.name).read_bytes() == CONTENT


def test_checksum_mismatch_leaves_no_file(hub, tmp_path):
    hub.content = CONTENT[::-1]
    with pytest.raises(DownloadError, match="SHA-256"):
        download_files(tmp_path, [FILE])
    assert not list(tmp_path.glob(f"{FILE.name}*"))


def test_concurrent_downloads_request_the_file_once(hub, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: download_files(tmp_path, [FILE]), range(3)))
    assert (tmp_path / FILE.name).read_bytes() == CONTENT
    assert hub.offsets == [0]


def test_unusable_directory_names_the_variable(hub, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DownloadError, match="THREADKEEPER_MODEL_DIR"):
        download_files(tmp_path / "file" / "models", [FILE])


def test_endpoint_without_a_scheme_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "mirror")
    with pytest.raises(DownloadError, match="HF_ENDPOINT"):
        download_files(tmp_path, [FILE])


def test_command_states_the_size_and_explains_a_failure(hub):
    result = CliRunner().invoke(root_command, ["model", "download"])
    assert result.exit_code == 2
    assert format_size(DOWNLOAD_SIZE_BYTES) in result.stderr
    assert "404" in result.stderr
    assert "HF_ENDPOINT" in result.stderr


@pytest.mark.model
def test_command_verifies_a_present_model_without_a_request(hub, model_directory):
    result = CliRunner().invoke(root_command, ["model", "download"])
    assert (result.exit_code, result.stderr) == (0, f"The model is ready in {model_directory}\n")
