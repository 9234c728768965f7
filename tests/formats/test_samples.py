"""The manual's models and the bundled ones, through the schema and the command line."""

import json
import re
import shlex
import zlib

import numpy as np
import pytest
from safetensors import safe_open


def samples(root, language):
    manual = "".join(
        (root / f"docs/{page}.md").read_text()
        for page in ("models", "losses", "solvers", "from-mocha", "from-neuralnetwork-net")
    )
    found = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
    assert found
    return found


@pytest.fixture(scope="module")
def validator(root):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((root / "docs/model.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_samples_fit_the_schema_and_load(root, talus, validator, tmp_path):
    for text in samples(root, "json"):
        validator.validate(json.loads(text))
        (tmp_path / "net.json").write_text(text)
        assert talus.json("inspect", tmp_path / "net.json")["layers"][-1]["shape"][0] == 10


def test_bundled_models_and_examples_fit_the_schema(root, validator):
    for path in [*(root / "models").glob("*.json"), *(root / "examples").glob("*.json")]:
        validator.validate(json.loads(path.read_text()))


def test_a_model_may_come_through_a_pipe(root, talus):
    assert talus.json("inspect", "/dev/stdin", input=(root / "models/mlp.json").read_text())["parameters"] == 669_706


def test_the_sample_of_overrides(root, talus):
    (command,) = samples(root, "sh")
    assert talus.json(*shlex.split(command)[1:])["parameters"] == 32 * 26 + 50 * 801 + 500 * 3201 + 10 * 501


@pytest.mark.parametrize(
    "layer",
    [
        {"type": "dense"},
        {"type": "dense", "units": 0},
        {"type": "relu", "units": 1},
        {"type": "dropout", "rate": 1},
        {"type": "max_pool", "window": [1, 1, 1, 1]},
        {"type": "conv", "filters": 1, "window": 1, "bias": {"init": "he"}},
    ],
)
def test_the_schema_refuses_what_the_reader_does(talus, validator, tmp_path, layer):
    model = {"input": [1, 4], "layers": [layer]}
    assert not validator.is_valid(model)
    (tmp_path / "net.json").write_text(json.dumps(model))
    talus("inspect", tmp_path / "net.json", status=2)


def test_a_talus_file_is_as_the_manual_says(root, validator):
    with safe_open(root / "tests/formats/version-1.talus", "np") as file:
        metadata, names = file.metadata(), file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    validator.validate(json.loads(metadata["model"]))
    np.testing.assert_array_equal(tensors["dense1.weight"], np.arange(20, 28).reshape(2, 4))
    assert tensors["solver/second_moment/conv1.weight"].shape == (2, 1, 2)
    parts = {name: tensor.tobytes() for name, tensor in tensors.items()}
    parts |= {key: metadata[key].encode() for key in ("model", "progress")}
    assert int(metadata["checksum"], 16) == sum(zlib.crc32(k.encode() + v) for k, v in parts.items()) % 2**32
