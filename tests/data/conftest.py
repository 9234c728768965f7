"""Small models that show what the network is given."""

import json

import numpy as np
import pytest

LINEAR = {"layers": [{"type": "dense", "units": "classes"}], "loss": "cross_entropy", "train": {"steps": 12, "lr": 0.1}}


class Bench:
    """Runs talus on the CPU in a folder of its own."""

    def __init__(self, talus, folder):
        self.talus, self.folder = talus, folder
        self.linear = self.model(LINEAR, "linear.json")

    def __call__(self, command, *arguments, **options):
        return self.talus(command, "--device", "cpu", "--threads", 1, *arguments, cwd=self.folder, **options)

    def model(self, definition, name="model.json"):
        (self.folder / name).write_text(json.dumps(definition))
        return name

    def seen(self, *paths, shape=None, preprocessing=True, **options):
        """The first input of a model, as its layers get it."""
        definition = {"preprocessing": preprocessing, "layers": [{"type": "identity"}]}
        self(
            "predict",
            self.model(definition | ({"input": shape} if shape else {})),
            *paths,
            "--out",
            "seen.npy",
            **options,
        )
        return np.load(self.folder / "seen.npy")

    def trained(self, data, *flags, model=None, **options):
        """The bytes of the file that training writes, which hold all that it learnt and stored."""
        self.last = self(
            "train", model or self.linear, "--data", data, "--out", "out.talus", "--deterministic", *flags, **options
        )
        return (self.folder / "out.talus").read_bytes()

    def refused(self, data, *flags, model=None):
        return self("train", model or self.linear, "--data", data, *flags, status=2).stderr

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


@pytest.fixture
def bench(talus, tmp_path):
    return Bench(talus, tmp_path)
