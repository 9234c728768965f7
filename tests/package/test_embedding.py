"""The CPU-only libtalus.a. Each promise is set against the full library, which shows that the check can fail."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

IMAGES = {
    "input": [3, 12, 12],
    "layers": [
        {"type": "conv", "filters": 64, "window": 3, "activation": "relu"},
        {"type": "batch_norm"},
        {"type": "conv", "filters": 64, "window": 3},
        {"type": "lrn"},
        {"type": "max_pool", "window": 2},
        {"type": "dropout", "rate": 0.5},
        {"type": "dense", "units": 2},
    ],
    "loss": "cross_entropy",
}


@pytest.fixture
def embed(build, tmp_path):
    """Gives the embedder's report with its "output", or after a failure its message."""

    def run(model, inputs, library="talus_cpu_only", device="auto", threads=1, status=0):
        np.save(tmp_path / "x.npy", inputs)
        program = build / f"tests/package/embedder_{library}"
        command = [program, model, tmp_path / "x.npy", tmp_path / "y.npy", device, str(threads)]
        environment = os.environ | {"TALUS_CACHE": str(tmp_path / "cache")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr if status else {**json.loads(done.stdout), "output": np.load(tmp_path / "y.npy")}

    return run


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).integers(0, 256, (6, 3, 12, 12), np.uint8)


@pytest.fixture(scope="module")
def trained(talus, images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "net.json").write_text(json.dumps(IMAGES))
    np.savez(folder / "data.npz", x=images, y=np.arange(6) % 2)
    talus("train", "net.json", "--data", "data.npz", "--steps", 3, "--device", "cpu", cwd=folder)
    return folder / "net.talus"


def in_onnx_runtime(path, inputs):
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: inputs})[0]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("form", ["bytes", "channels last", "i64", "one item"])
def test_predicting_allocates_nothing(talus, embed, trained, images, tmp_path, form, threads):
    forms = {"bytes": images, "channels last": images.transpose(0, 2, 3, 1), "i64": images.astype("i8")}
    inputs = np.ascontiguousarray(forms.get(form, images[0]))
    report = embed(trained, inputs, threads=threads)
    assert report["opening"] > 100
    assert report["running"] == 0
    expected = talus.json("predict", trained, tmp_path / "x.npy", "--device", "cpu")["outputs"]
    np.testing.assert_allclose(report["output"], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["attention", "recurrent", "residual", "shuffle", "u_net"])
def test_onnx_loads_from_memory_and_allocates_nothing_either(embed, root, name):
    path = root / f"tests/fuzz/seeds/onnx/{name}.onnx"
    axes = pytest.importorskip("onnx").load(path).graph.input[0].type.tensor_type.shape.dim
    inputs = np.random.default_rng(1).uniform(0, 3, [axis.dim_value or 2 for axis in axes])
    inputs = inputs.astype("i8" if name == "recurrent" else "f4")
    report = embed(path, inputs, threads=2)
    assert report["running"] == 0
    np.testing.assert_allclose(report["output"], in_onnx_runtime(path, inputs), atol=1e-4)


def test_onnx_in_memory_takes_any_size_but_no_external_data(embed, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    weights = onnx.numpy_helper.from_array(np.random.default_rng(2).normal(size=(2, 1, 3, 3)).astype("f4"), "w")
    ports = [[onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 1, "h", "w"])]]
    ports.append([onnx.helper.make_empty_tensor_value_info("y")])
    graph = onnx.helper.make_graph([onnx.helper.make_node("Conv", ["x", "w"], ["y"])], "open", *ports, [weights])
    model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", 17)])
    inputs = np.random.default_rng(3).normal(size=(2, 1, 5, 7)).astype("f4")
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "open.onnx")
    np.testing.assert_allclose(embed("open.onnx", inputs)["output"], in_onnx_runtime("open.onnx", inputs), atol=1e-5)
    onnx.save(model, "split.onnx", save_as_external_data=True, size_threshold=0, location="weights")
    assert "its weights are in another file" in embed("split.onnx", inputs, status=1)


def test_it_writes_no_cache_even_when_it_times_kernels(embed, trained, images, tmp_path):
    images = np.tile(images, (20, 1, 1, 1))  # enough work to be worth timing
    embed(trained, images)
    assert not (tmp_path / "cache").exists()
    embed(trained, images, "talus", "cpu")
    assert list((tmp_path / "cache").iterdir())


def test_it_starts_no_process_even_where_there_is_a_driver(embed, trained, images, build, tmp_path, monkeypatch):
    (tmp_path / "libcuda.so.1").symlink_to(build / "tests/device/fakes/cuda.so")
    monkeypatch.setenv("TALUS_LIBRARY_PATH", str(tmp_path))
    assert not embed(trained, images)["children"]
    assert embed(trained, images, "talus")["children"]
    assert "CPU-only" in embed(trained, images, device="cuda", status=2)


def test_it_has_no_call_that_could_start_one_and_lacks_nothing(build, tool):
    def unresolved(archive):
        rows = [line.split() for line in subprocess.check_output([tool("nm"), "-g", archive], text=True).splitlines()]
        return {row[1] for row in rows if row[:1] == ["U"]} - {row[2] for row in rows if len(row) == 3}

    if not (build / "libtalus.a").exists():
        pytest.skip(f"{build} has no static libraries")
    forbidden = re.compile(r"(v?fork|clone3?|f?exec[lv]p?e?|posix_spawnp?|system|popen|(tl|talus)_.*)")
    assert list(filter(forbidden.fullmatch, unresolved(build / "cpu-only/libtalus.a"))) == []
    assert "posix_spawn" in filter(forbidden.fullmatch, unresolved(build / "libtalus.a"))
