"""Downloads, from a server of our own on the loopback address."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grader import paths
from grader.data.fetch import Entry, catalogue, fetch
from grader.data.mnist import FILES
from grader.data.source import locate
from grader.errors import GraderError

CONTENT = b"hello world\n"
SHA256 = f'sha256 = "{hashlib.sha256(CONTENT).hexdigest()}"'
GIT_BLOB = 'git_blob = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"'  # from `git hash-object`
MNIST_PATHS = [f"mnist/{name}.gz" for pair in FILES.values() for name in pair]


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        page = self.server.pages.get(self.path, b"")
        self.send_response(200 if page else 404)
        self.send_header("Content-Length", str(len(page) + (100 if self.path == "/cut" else 0)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked = []
        server.pages = {"/good": CONTENT, "/cut": CONTENT[:5], "/error-page": b"<html>Sorry</html>"}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(server, tmp_path, monkeypatch, empty_cache):
    """Replaces all manifests by one for MNIST whose files come from the given pages."""
    monkeypatch.setattr(paths, "DATASETS", tmp_path)

    def write(pages, facts=SHA256, files=MNIST_PATHS):
        urls = [f"http://127.0.0.1:{server.server_port}{page}" for page in pages]
        tables = [f'[[files]]\npath = "{path}"\nbytes = 12\nurls = {urls}\n{facts}\n' for path in files]
        (tmp_path / "mnist.toml").write_text('title = "Digits"\nentries = ["mnist"]\n' + "".join(tables))

    return write


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB])
def test_bad_mirrors_are_passed_over(publish, checksum):
    publish(["/absent", "/error-page", "/cut", "/good"], checksum)
    folder = fetch("mnist")
    assert {path: (folder / path).read_bytes() for path in MNIST_PATHS} == dict.fromkeys(MNIST_PATHS, CONTENT)
    assert locate("mnist", None).folder == folder


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB])
def test_when_all_mirrors_fail_each_reason_is_given_and_nothing_is_kept(publish, empty_cache, checksum):
    publish(["/absent", "/error-page"], checksum)
    with pytest.raises(GraderError, match=r"absent: HTTP status 404\n.*error-page: its checksum is wrong"):
        fetch("mnist")
    assert not list((empty_cache / "fetched").iterdir())


def test_only_missing_or_damaged_data_is_downloaded(publish, server):
    publish(["/good"])
    assert fetch("mnist") == fetch("mnist")
    assert len(server.asked) == 4
    (fetch("mnist") / MNIST_PATHS[0]).write_bytes(b"")
    assert (fetch("mnist") / MNIST_PATHS[0]).read_bytes() == CONTENT


def test_an_archive_is_unpacked_and_removed(publish, server):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("inner/file")
        member.size = len(CONTENT)
        archive.addfile(member, io.BytesIO(CONTENT))
    server.pages["/archive"] = packed.getvalue()
    facts = f'unpack = true\nsha256 = "{hashlib.sha256(packed.getvalue()).hexdigest()}"'
    publish(["/archive"], facts, ["all.tar.gz"])
    folder = fetch("mnist")
    assert [path.name for path in folder.iterdir()] == ["inner"]
    assert (folder / "inner/file").read_bytes() == CONTENT


def test_the_catalogue_shows_what_is_fetched_and_a_derived_set_fetches_its_parent(publish, tmp_path):
    publish(["/good"])
    (tmp_path / "smudge.toml").write_text('title = "Smudges"\nderived_from = "mnist"')
    assert catalogue() == [Entry("mnist", "Digits", 48, None), Entry("smudge", "Smudges", 48, None)]
    folder = fetch("smudge")
    assert [entry.folder for entry in catalogue()] == [folder, folder]
