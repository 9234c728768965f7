"""talus fetch, against a server that each test starts on this machine."""

import hashlib
import json
import random
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

WEIGHTS, CONFIG = random.Random(0).randbytes(300_000), b'{"architecture": "tiny"}'
LISTING, FILES, STORED = "/api/models/us/tiny/revision/main", "/us/tiny/resolve/c0ffee/", "/storage/weights"


class Handler(BaseHTTPRequestHandler):
    server: "Server"

    def log_message(self, *_):
        pass

    def answer(self, code, body=b"", **headers):
        self.send_response(code)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        server, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.requests.append((self.command, self.path, start, self.headers["Authorization"]))
        faults = server.faults.get(self.path, []) if self.command == "GET" else []
        fault, body = faults.pop(0) if faults else None, server.files.get(self.path, b"")
        git_name = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        if self.path == FILES + "model.safetensors":
            linked = {"X_Linked_Etag": f'"{hashlib.sha256(WEIGHTS).hexdigest()}"', "X_Linked_Size": len(WEIGHTS)}
            self.answer(302, Location=server.storage + STORED, **linked)
        elif isinstance(fault, int) or not body or start >= len(body):
            self.answer(fault or (416 if body else 404), b"<html>no</html>")
        elif fault in ("cut", "stall"):
            self.answer(206 if start else 200, body[start : start + 100_000], Content_Length=len(body) - start)
            server.ending.wait(20 if fault == "stall" else 0)
        elif fault:
            self.answer(200, {"no range": body, "wrong": body[::-1], "long": body * 2}[fault])
        else:
            self.answer(
                206 if start else 200, body[start:], ETag="0" * 64 if self.path == STORED else f'W/"{git_name}"'
            )


class Server(ThreadingHTTPServer):
    """Serves `files`, after the faults that are listed for each. As on Hugging Face, weights are redirected."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.storage = f"http://127.0.0.1:{self.server_port}"
        self.files = {STORED: WEIGHTS, FILES + "config.json": CONFIG}
        self.faults, self.requests, self.ending = {}, [], threading.Event()
        self.list("README.md", "config.json", "model.safetensors", "pytorch_model.bin")
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *details):
        self.ending.set()
        self.shutdown()
        super().__exit__(*details)

    def handle_error(self, *_):
        """The client may hang up."""

    def list(self, *names):
        self.files[LISTING] = json.dumps({"sha": "c0ffee", "siblings": [{"rfilename": n} for n in names]}).encode()

    def starts(self):
        return [start for method, path, start, _ in self.requests if (method, path) == ("GET", STORED)]


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with Server() as running:
        settings = {"HF_ENDPOINT": running.url + "/", "TALUS_MIRROR": running.url, "no_proxy": "*", "HF_TOKEN": ""}
        for name, value in {**settings, "TALUS_DATA": "", "XDG_DATA_HOME": str(tmp_path)}.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def weights(tmp_path):
    return tmp_path / "talus/models/us/tiny/model.safetensors"


@pytest.fixture
def partial(weights):
    weights.parent.mkdir(parents=True)
    return weights.with_name("model.safetensors.part")


def test_a_model_is_fetched_once(talus, server, weights):
    assert talus("fetch", "us/tiny").stdout.splitlines() == [str(weights), str(weights.with_name("config.json"))]
    assert [path.read_bytes() for path in sorted(weights.parent.iterdir())] == [CONFIG, WEIGHTS]
    talus("fetch", "us/tiny")
    assert server.starts() == [0]
    weights.write_bytes(WEIGHTS[:-1] + b"x")
    assert "differs from the published file" in talus("fetch", "us/tiny").stderr
    assert weights.read_bytes() == WEIGHTS


def test_a_file_and_a_revision_can_be_chosen(talus, server, tmp_path):
    server.files |= {"/api/models/us/tiny/revision/pr%2F1": server.files[LISTING], FILES + "a/b%20%3F.onnx": b"graph"}
    result = talus.json("fetch", "us/tiny", "--revision", "pr/1", "--file", "a/b ?.onnx", "--out", tmp_path / "here")
    assert result["files"] == [str(tmp_path / "here/a/b ?.onnx")]
    assert (tmp_path / "here/a/b ?.onnx").read_bytes() == b"graph"


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["cut", "cut"], [0, 100_000, 200_000]),
        ([503, 429], [0, 0, 0]),
        (["cut", "no range"], [0, 100_000]),
        (["wrong"], [0, 0]),
        (["long"], [0, 0]),
    ],
)
def test_faults_are_outlasted(talus, server, weights, faults, starts):
    server.faults[STORED] = faults
    assert "trying again" in talus("fetch", "us/tiny").stderr
    assert (weights.read_bytes(), server.starts()) == (WEIGHTS, starts)


@pytest.mark.parametrize(("left", "starts"), [(WEIGHTS[:5], [5]), (WEIGHTS, [300_000]), (b"other", [5, 0])], ids=len)
def test_a_later_run_goes_on(talus, server, weights, partial, left, starts):
    partial.write_bytes(left)
    talus("fetch", "us/tiny")
    assert (weights.read_bytes(), server.starts(), partial.exists()) == (WEIGHTS, starts, False)


def test_an_interrupt_keeps_what_came_and_one_process_writes_at_a_time(talus, server, weights, partial):
    server.faults[STORED] = ["stall"]
    with subprocess.Popen([talus.path, "fetch", "us/tiny"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size == 100_000):
            time.sleep(0.005)
        assert "another process is writing it" in talus("fetch", "us/tiny", status=1).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert (partial.read_bytes(), weights.exists()) == (WEIGHTS[:100_000], False)


def test_a_token_goes_to_the_endpoint_alone(talus, server):
    with Server() as storage:
        server.storage = storage.url
        talus("fetch", "us/tiny", env={"HF_TOKEN": "made-up"})
    assert {token for *_, token in server.requests} == {"Bearer made-up"}
    assert {token for *_, token in storage.requests} == {None}


def test_failures_say_why_and_leave_nothing(talus, server, tmp_path):
    def failure(name, status, **env):
        return talus("fetch", name, "--tries", 1, status=status, env=env).stderr

    server.faults[STORED] = ["wrong", 500]
    assert f"does not have the checksum {hashlib.sha256(WEIGHTS).hexdigest()}" in failure("us/tiny", 1)
    assert "the server answers 500; check the network" in failure("us/tiny", 1)
    with_password = server.url.replace("//", "//me:made-up@")
    assert f"{server.url}/api/models/us/no/revision/main: the server answers 404" in failure(
        "us/no", 2, HF_ENDPOINT=with_password
    )
    assert "disabled" in failure("us/tiny", 2, HF_ENDPOINT=tmp_path.as_uri())
    server.list("pytorch_model.bin", "config.json")
    assert "never loads a pickle" in failure("us/tiny", 2)
    server.list("../../model.onnx")
    assert "could lead outside the model's folder" in failure("us/tiny", 2)
    server.files[LISTING] = b"<html>Log in to the hotel's network</html>"
    assert "not a list of a model's files" in failure("us/tiny", 1)
    assert "not the name of a Hugging Face model" in failure("../tiny", 2)
    assert 'did you mean "cifar-10"' in failure("cifra-10", 2)
    assert "libcurl, which TALUS_CURL names, cannot be used" in failure("mnist", 2, TALUS_CURL="libz.so.1")
    for name, file in [("mnist", "train-images-idx3-ubyte.gz"), ("cifar-100", "cifar-100-binary.tar.gz")]:
        server.files[f"/{name}/{file}"] = b"something else"
        assert "does not have the checksum" in failure(name, 1)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.slow
def test_a_data_set_goes_where_training_looks(talus, server, fashion_mnist, tmp_path):
    server.files = {f"/fashion-mnist/{path.name}": path.read_bytes() for path in fashion_mnist.iterdir()}
    elsewhere = {"TALUS_DATA": tmp_path / "sets"}
    assert len(talus.json("fetch", "fashion-mnist", env=elsewhere)["files"]) == 4
    run = talus.json("train", "mlp", "--data", "fashion-mnist", "--steps", 1, "--out", tmp_path / "m", env=elsewhere)
    assert run["steps"] == 1
