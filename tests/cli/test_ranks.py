"""Training on several processes and devices. The expected weights are those of one process, in f64."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

CONV = {"type": "conv", "name": "conv", "filters": 4, "window": 3, "activation": "relu"}
NORM = {"type": "batch_norm", "name": "norm"}
DROP = {"type": "dropout", "rate": 0.25}
SCORES = {"type": "dense", "name": "scores", "units": 3}
# Enough weights for three buckets.
WIDE = [{"type": "dense", "units": units, "activation": "tanh"} for units in (520, 520, 520)]
NOISE = [{"type": "dense", "name": "code", "units": 5}, {"type": "random", "name": "noise", "inputs": "code"}]
HIDDEN = {"type": "dense", "units": 6, "activation": "tanh"}
SGD = {"solver": "sgd", "lr": 0.05, "momentum": 0.9}
PLATEAU = {"type": "plateau", "gamma": 0.5, "patience": 1, "reload": True}

# Layers, other keys, training keys and flags. Of the 40 items, a batch of 19 leaves 2, which idles some ranks.
CASES: dict[str, Any] = {
    "dropout and augmentation": ([CONV, DROP, SCORES], {}, {}, ["--augment", "flip,shift=2"]),
    "buckets and clipping": ([*WIDE, SCORES], {}, {**SGD, "clip_norm": 0.5}, []),
    "class weights": ([CONV, SCORES], {}, SGD, ["--class-weights", "1,5,0.5"]),
    "synchronised": ([CONV, NORM, DROP, HIDDEN, {**NORM, "name": "late"}, SCORES], {}, SGD, ["--sync-batch-norm"]),
    "whole batches": ([CONV, DROP, SCORES], {}, {"accumulate": 4, "batch": 3}, ["--class-weights", "1,5,0.5"]),
    "parts of batches": ([CONV, DROP, SCORES], {}, {"accumulate": 5, "batch": 5}, []),
    "two losses": (
        [*NOISE, {"type": "add", "inputs": ["code", "noise"]}, SCORES],
        {"loss": [{"type": "cross_entropy", "reduction": "sum"}, {"type": "value", "input": "code", "weight": 0.1}]},
        {**SGD, "lr": 0.002},
        [],
    ),
    "validation": (
        [CONV, DROP, SCORES],
        {},
        {"lr": 1.5, "batch": 7, "schedule": PLATEAU},
        ["--validation", 0.25, "--validate-every", 2, "--steps", 12, "--keep", "best"],
    ),
}


def define(job, layers, keys=None, train=None):
    training = {"solver": "adam", "lr": 0.01, "batch": 19, "steps": 7, **(train or {})}
    job.write_model("small.json", {**job.definition, "layers": layers, **(keys or {}), "train": training})


def outcome(job, *flags, launcher=None, **options):
    """The figures and all stored tensors, the solver's too."""
    arguments = job.arguments("--dtype", "f64", "--test", job.data, *flags, "--json")
    run = (launcher or job.talus)(*arguments, **options)
    return {**json.loads(run.stdout), "stderr": run.stderr}, load_file(job.out)


def assert_same(found, expected, tolerance=1e-9, but=()):
    assert found[1].keys() == expected[1].keys()
    for name, tensor in expected[1].items():
        if not name.endswith(but):
            np.testing.assert_allclose(found[1][name], tensor, rtol=0, atol=tolerance, err_msg=name)
    for key in ["steps", "loss"] + ([] if but else ["test_loss", "accuracy", "best"]):
        assert found[0].get(key) == pytest.approx(expected[0].get(key), abs=tolerance), key


def prepare(job, case):
    *definition, flags = CASES[case]
    define(job, *definition)
    return flags, outcome(job, *flags)


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.optimised] * ("buckets" in case)) for case in CASES]
)
def test_several_devices_give_the_weights_of_one(job, case):
    flags, expected = prepare(job, case)
    assert_same(outcome(job, *flags, "--device", "cpu,cpu"), expected)
    assert_same(outcome(job, *flags, "--device", "cpu,cpu,cpu,cpu", env={"TALUS_DATA_ON_HOST": 1}), expected)
    assert case != "validation" or "the best weights return" in expected[0]["stderr"]


@pytest.mark.optimised
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("case", CASES)
def test_ranks_give_the_weights_of_one_process(job, mpirun, case, count):
    usual = {("dropout and augmentation", 4), ("buckets and clipping", 2), ("validation", 2)}
    if (case, count) not in usual and not os.environ.get("TALUS_TEST_THOROUGH"):
        pytest.skip("several devices cover this case; set TALUS_TEST_THOROUGH=1")
    flags, expected = prepare(job, case)
    log = job.folder / "log.csv"
    found = outcome(job, *flags, "--log", log, "--report-every", 1, launcher=mpirun(count))
    assert_same(found, expected)
    assert found[0]["test"]["confusion"] == expected[0]["test"]["confusion"]
    assert found[0]["stderr"].count(f"ranks: {count}, each taking") == 1
    assert len(log.read_text().splitlines()) == 1 + found[0]["steps"]


def test_each_share_is_normalised_alone_unless_asked(job):
    define(job, [CONV, NORM, SCORES], train={**SGD, "batch": 10, "accumulate": 2})
    in_halves = outcome(job)
    define(job, [CONV, NORM, SCORES], train={**SGD, "batch": 20})
    whole, shared = outcome(job), outcome(job, "--device", "cpu,cpu")
    assert_same(shared, in_halves, but=("running_mean", "running_var"))
    assert abs(shared[1]["conv.weight"] - whole[1]["conv.weight"]).max() > 1e-5
    # The mean of the halves' means is the batch's.
    means = [outcome(job, "--steps", 1, "--device", name)[1]["norm.running_mean"] for name in ("cpu", "cpu,cpu")]
    np.testing.assert_allclose(means[0], means[1], rtol=1e-12)


def test_a_share_of_one_has_no_variance(job):
    define(job, [HIDDEN, NORM, SCORES], train={"batch": 13})
    assert job.train("--device", "cpu,cpu")["steps"] == 7  # an epoch may end so
    assert "--sync-batch-norm" in job.train("--device", "cpu,cpu", "--batch", 3, status=2)["error"]


@pytest.mark.parametrize("device", [pytest.param("opencl", marks=pytest.mark.slow), "cuda"], indirect=True)
def test_gpus_exchange_too(job, quick_device):
    """One card, named twice. NCCL refuses that, so the sums pass through the host."""
    define(job, [CONV, DROP, *WIDE[:2], SCORES], train=SGD)
    flags = ["--dtype", "f32", "--augment", "flip,shift=2"]
    assert_same(outcome(job, *flags, "--device", f"{quick_device},{quick_device}"), outcome(job, *flags), 1e-4)


@pytest.mark.optimised
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_nccl_sums_on_as_many_cards_as_there_are(job, mpirun, device, survey):
    if not any(row["name"] == "nccl" and row["usable"] for row in survey["libraries"]):
        pytest.skip("there is no usable NCCL")
    cards = sum(row["usable"] and row["name"].startswith("cuda") for row in survey["devices"])
    define(job, [CONV, NORM, DROP, *WIDE, SCORES], train=SGD)
    flags = ["--dtype", "f32", "--sync-batch-norm"]
    found = outcome(job, *flags, "--device", "cuda", launcher=mpirun(cards))
    assert "through NCCL" in found[0]["stderr"]
    assert_same(found, outcome(job, *flags), 1e-4)


@pytest.mark.parametrize("name", ["cpu,", ",cpu", "0,1", "cpu,1", "cuda,cuda", "auto,cpu", "cpu," * 64 + "cpu"])
def test_a_wrong_list_of_devices_is_refused(job, name):
    assert "devices" in job.train("--device", name, status=2)["error"]


def test_divergence_stops_every_device(job):
    expected = job.train("--solver", "sgd", "--lr", 1e30, status=1)["error"]
    assert job.train("--solver", "sgd", "--lr", 1e30, "--device", "cpu,cpu,cpu", status=1)["error"] == expected


def start(job, launcher, *flags):
    arguments = [launcher.path, *launcher.before, *job.arguments("--dtype", "f64", "--steps", 10**8, *flags)]
    process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    job.wait_for_checkpoint(process)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return process, sorted(map(int, children))


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("sent", "words"),
    [(signal.SIGKILL, "--resume"), (signal.SIGTERM, "interrupted after step"), (signal.SIGSTOP, "has not answered")],
    ids=["killed", "interrupted", "stuck"],
)
def test_losing_a_rank_ends_the_job_and_it_resumes_on_another_number(job, mpirun, monkeypatch, sent, words):
    if sent == signal.SIGSTOP:
        if not os.environ.get("TALUS_TEST_THOROUGH"):
            pytest.skip("this waits for a time limit; set TALUS_TEST_THOROUGH=1")
        monkeypatch.setenv("TALUS_MPI_TIMEOUT", "3")
    define(job, [CONV, DROP, SCORES])
    process, ranks = start(job, mpirun(2), "--checkpoint-every", 5)
    os.kill(ranks[1], sent)
    assert words in process.communicate(timeout=60)[0]
    assert process.returncode != 0
    assert not any(Path(f"/proc/{rank}/exe").exists() for rank in ranks)
    steps = job.talus.json("inspect", job.out)["steps"] + 6
    resumed = outcome(job, "--resume", job.out, "--steps", steps, launcher=mpirun(3))
    assert_same(resumed, outcome(job, "--steps", steps), 1e-7)


@pytest.mark.optimised
def test_one_rank_speaks_for_a_job_that_cannot_start(job, mpirun):
    launcher = mpirun(1)
    first = job.arguments("--json")
    for flags, words in [
        (["--lr", "0.5"], "the learning rate is 0.01 on rank 0 but 0.5 on rank 1"),
        (["--weights", "absent.talus"], "rank 1: absent.talus"),
    ]:
        run = launcher(*first, ":", *launcher.before, *first, *flags, status=2)
        assert words in json.loads(run.stdout)["error"]
        assert run.stderr.count("talus: error") == 1
        assert not job.out.exists()


def test_mpi_is_opened_only_under_its_launcher(job):
    absent = {"TALUS_MPI_LIBRARY": job.folder / "libmpi.so"}
    job.train(env=absent)
    job.train(env={**absent, "OMPI_COMM_WORLD_SIZE": 2, "TALUS_MPI": "off"})
    assert "TALUS_MPI_LIBRARY" in job.train(env={**absent, "OMPI_COMM_WORLD_SIZE": 2}, status=2)["error"]


def test_a_photo_that_one_rank_cannot_read_stops_all(job, request):
    for item, (image, label) in enumerate(zip(job.x, job.y, strict=True)):
        (job.folder / f"photos/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(job.folder / f"photos/{label}/{item}.png")
    job.data = job.folder / "photos"
    assert_same(outcome(job, "--device", "cpu,cpu,cpu"), outcome(job))
    damaged = job.data / "1/22.png"
    damaged.write_bytes(damaged.read_bytes()[:60])
    assert str(damaged) in job.train("--device", "cpu,cpu,cpu", status=2)["error"]
    if os.environ.get("TALUS_TEST_THOROUGH"):
        assert str(damaged) in request.getfixturevalue("mpirun")(3)(*job.arguments(), status=2).stderr


@pytest.mark.optimised
def test_the_c_example_learns_what_one_process_does(job, mpirun, build):
    example = [build / "example_ranks", job.model, job.data]
    alone = subprocess.run(example, cwd=job.folder, capture_output=True, text=True, check=True).stdout
    lines = sorted(mpirun(2, example[0])(*example[1:], cwd=job.folder).stdout.splitlines())
    assert [line.split(":")[0] for line in [alone, *lines]] == ["rank 0 of 1", "rank 0 of 2", "rank 1 of 2"]
    assert [float(line.split()[-1]) for line in lines] == pytest.approx([float(alone.split()[-1])] * 2, abs=1e-5)
    assert '"ranks":2' in (job.folder / "run.html").read_text()
    assert len(list((job.folder / "events").iterdir())) == 2  # one from each job


@pytest.mark.optimised
def test_the_manuals_commands_run(job, mpirun, root):
    commands = re.findall(
        r"^(?:mpirun -n (\d) )?talus (.* small\..*)$", (root / "docs/distributed.md").read_text(), re.MULTILINE
    )
    for count, command in commands:
        words = shlex.split(command.replace("cuda:0,1", "cpu,cpu"))
        (mpirun(count) if count else job.talus)(*words, "--threads", 1, cwd=job.folder)
    assert job.talus.json("inspect", job.folder / "small.talus")["steps"] == 20
