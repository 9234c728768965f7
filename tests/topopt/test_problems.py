"""Problem files, bad input, previews and checkpoints."""

import json
import re
import signal
import subprocess
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/topopt.schema.json").read_text())
LOAD = {"at": [12, 0], "force": [0, -1]}
BEAM = {"elements": [12, 6], "supports": [{"on": "left"}], "loads": [LOAD]}
BRICK = {"elements": [4, 3, 2], "loads": [{"at": [4, 3, 2], "force": [0, -1, 0]}]}
SMALL = ("mbb", "--size", "12x4", "--radius", 1.5, "--filter", "heaviside", "--set", "heaviside.every=2")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"supports": []}, "enough supports: it is free to slide along x, slide along y, turn about z;"),
        ({"supports": [{"on": "left", "fix": "x"}]}, "it is free to slide along y;"),
        ({"supports": [{"at": [3, 2]}]}, "it is free to turn about z;"),
        ({**BRICK, "supports": [{"at": [0, 0, 0]}, {"at": [4, 3, 0]}]}, "it is free to turn about y;"),
        ({"regions": [{"type": "void", "from": [5, 0], "to": [6, 6]}]}, "the piece at [6.5, 0.5], which void cuts off"),
        ({"regions": [{"type": "void", "on": "right"}]}, 'item 1 of "loads": it touches no material'),
        ({"regions": [{"type": "void", "on": "left"}]}, 'item 1 of "supports" touches no material'),
        ({"regions": [{"type": "solid", "from": [0, 0], "to": [12, 4]}]}, "solid regions alone fill 0.667"),
        ({"regions": [{"type": "solid", "centre": [1, 1], "radius": 0.1}]}, "holds no element"),
        ({"loads": [{**LOAD, "at": [0, 3]}]}, "act only where a support takes them"),
        ({"loads": [LOAD, {**LOAD, "force": [0, 1]}]}, "cancel each other"),
        ({"loads": [{**LOAD, "at": [1200, 0]}]}, "x = 1200 is outside the domain"),
        ({"loads": [{**LOAD, "force": [0, 1, 0]}]}, '"force" has 3 numbers'),
        ({"loads": [{"force": [0, 1]}]}, "say where it is"),
        ({"loads": [{"at": [1, 1], "pressure": 1}]}, "acts on an area of one face"),
        ({"loads": []}, 'give either "loads"'),
        ({"supports": [{"on": "lefy"}]}, 'did you mean "left"'),
        ({"supports": [{"on": "left", "fix": "z"}]}, '"fix" takes axes of the mesh'),
        ({"suports": []}, 'did you mean "supports"'),
        ({"material": {"poisson_ratio": 0.5}}, "at most 0.49"),
        ({"dimensions": [12, 60]}, "more than 4 to 1"),
        ({"elements": [30000, 30000]}, "the limit is 5e+08"),
        ({"volume": 30}, '"volume" must be at most 1'),
        ({"domain": "../a.npy"}, "leads out of"),
        ({"domain": "turned.npy"}, "its shape, 12x6, does not fit"),
        ({"domain": "grey.npy"}, "value 0 is 0.5"),
    ],
)
def test_a_bad_problem_is_named(topopt, tmp_path, changes, message):
    np.save(tmp_path / "turned.npy", np.ones((12, 6)))
    np.save(tmp_path / "grey.npy", np.full((6, 12), 0.5))
    error = topopt({**BEAM, **changes}, "--out", "a.png", status=2)["error"]
    assert error.startswith("problem.json: ")
    assert message in error
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mmb"], 'did you mean "mbb"'),
        (["mbb", "--size", "60"], "as in 60x20"),
        (["mbb", "--size", "60x0"], "at least 1"),
        (["mbb", "--out", "a.jpg"], ".png, .stl, .vtk or .npy"),
        (["mbb", "--out", "absent/a.png"], "absent"),
        (["mbb", "--checkpoint-every", 2], "add --checkpoint"),
        (["mbb", "--dtype", "f16"], "f64 or f32"),
        (["mbb", "--resume", ROOT / "tests/formats/version-1.talus"], "not a checkpoint of topopt"),
        (["mbb", "--resume", ROOT / "tests/topopt/version-1.checkpoint"], "its mesh is 12x4x1, not 60x20x1"),
    ],
)
def test_bad_flags_are_refused_before_the_work(topopt, words, message):
    result = topopt(*words, status=2)
    assert message in result["error"]
    assert "compliance" not in result["stderr"]


def test_a_tolerance_out_of_reach_fails_and_keeps_the_design(topopt, tmp_path):
    beam = ("cantilever", "--size", "100x4", "--iterations", 3)
    result = topopt(*beam, "--tol", 1e-12, "--out", "a.npy", "--checkpoint", "run", status=1)
    assert "raise the tolerance" in result["error"]
    assert result["residual"] > 1e-12
    assert (tmp_path / "a.npy").exists()
    assert load_file(tmp_path / "run")["stage"][4] == 1  # multigrid has gone over to f64, and resumes so
    assert topopt(*beam, "--resume", "run")["compliance"] == pytest.approx(topopt(*beam)["compliance"], rel=1e-5)


@pytest.mark.parametrize(("supports", "status"), [([{"on": "left"}], 0), ([{"on": "left", "fix": "x"}], 2)])
def test_a_preview_shows_supports_and_loads_even_if_they_are_wrong(topopt, tmp_path, supports, status):
    assert topopt({**BEAM, "supports": supports}, "--iterations", 0, "--out", "a.png", status=status)["iterations"] == 0
    red, _, blue = np.asarray(Image.open(tmp_path / "a.png")).astype(int).transpose(2, 0, 1)
    assert np.argwhere(blue > red + 100)[:, 1].max() < 0.1 * red.shape[1]
    assert (np.argwhere(red > blue + 100).min(0) > 0.8 * np.array(red.shape)).all()


def test_a_small_volume_is_not_taken_for_convergence(topopt):
    assert topopt(BEAM, "--volume", 0.01, "--iterations", 3)["iterations"] == 3


def test_a_finer_mesh_keeps_a_files_places(topopt):
    refined = topopt(BEAM, "--size", "24x12", "--iterations", 1)
    assert refined["compliance"] == pytest.approx(
        topopt("cantilever", "--size", "24x12", "--iterations", 1)["compliance"]
    )


def test_resuming_gives_the_same_bits(topopt, tmp_path):
    whole = topopt(*SMALL, "--iterations", 9, "--out", "whole.npy")
    topopt(*SMALL, "--iterations", 5, "--checkpoint", "run")
    resumed = topopt(*SMALL, "--iterations", 9, "--resume", "run", "--out", "resumed.npy", "--threads", 2)
    assert (tmp_path / "whole.npy").read_bytes() == (tmp_path / "resumed.npy").read_bytes()
    assert [figures["iteration"] for figures in resumed["history"]] == [6, 7, 8, 9]
    assert 'another "penalty"' in topopt(*SMALL, "--penalty", 4, "--iterations", 6, "--resume", "run")["stderr"]
    stored = topopt(*SMALL, "--iterations", 9, "--resume", ROOT / "tests/topopt/version-1.checkpoint")
    assert (stored["compliance"], len(stored["history"])) == (pytest.approx(whole["compliance"], rel=1e-3), 4)


@pytest.mark.parametrize(("version", "factor", "message"), [("2", 1, "use a later talus"), ("1", np.nan, "damaged")])
def test_a_checkpoint_that_cannot_be_used_is_refused(topopt, tmp_path, version, factor, message):
    arrays = load_file(ROOT / "tests/topopt/version-1.checkpoint")
    save_file({**arrays, "design": factor * arrays["design"]}, tmp_path / "run", {"talus.topopt": version})
    assert message in topopt(*SMALL, "--resume", "run", status=2)["error"]


def test_an_interrupted_run_keeps_its_work(talus, topopt, tmp_path):
    words = ["mbb", "--size", "30x10", "--set", "change=0", "--iterations", "1000000", "--device", "cpu", "--json"]
    command = [talus, "topopt", *words, "--checkpoint", "run", "--out", "a.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        stopped = json.loads(process.communicate()[0])
    assert process.returncode == 130
    resumed = topopt(*words, "--iterations", 1, "--resume", "run", "--out", "b.npy")
    assert (resumed["iterations"], resumed["compliance"]) == (stopped["iterations"], stopped["compliance"])
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "b.npy").read_bytes()


def test_the_schema_has_the_keys_that_talus_knows(topopt):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    unknown, listed = {"?????": 0}, SCHEMA["properties"]
    places: list[tuple[object, Any]] = [(unknown, SCHEMA)] + [
        ({key: unknown}, listed[key]) for key in ("material", "heaviside")
    ]
    places += [({key: [unknown]}, listed[key]["items"]) for key in ("supports", "loads", "load_cases", "regions")]
    for problem, schema in places:
        assert set(topopt(problem, status=2)["error"].split("the keys here are ")[1].split(", ")) == set(
            schema["properties"]
        )


def test_the_guides_problem_is_valid_and_runs(topopt):
    (sample,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/topopt.md").read_text(), re.DOTALL)
    jsonschema.validate(json.loads(sample), SCHEMA)
    assert topopt(json.loads(sample), "--size", "30x10", "--iterations", 2)["iterations"] == 2


def test_the_guides_program_runs(build):
    source = (ROOT / "examples/beam.c").read_text()
    assert source[source.index("#include") :] in (ROOT / "docs/topopt.md").read_text()
    printed = subprocess.run([build / "example_beam"], capture_output=True, text=True, check=True).stdout
    assert printed == "the density under the load is 1.00\n"
