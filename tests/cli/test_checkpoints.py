"""No work is lost to a signal, a kill or a full disk, and a resumed run is the run that was stopped."""

import json
import os
import random
import resource
import signal
import time

import numpy as np
import pytest
from safetensors.numpy import load_file


@pytest.mark.parametrize("on_host", [0, 1])
def test_5_steps_and_5_more_give_the_bits_of_10(job, device, on_host):
    """Adam with a step schedule, dropout and shuffling, stopped inside an epoch."""
    flags, env = ["--device", device, "--deterministic"], {"TALUS_DATA_ON_HOST": on_host}
    whole = job.train(*flags, "--steps", 10, "--seed", 3, env=env)
    unbroken = job.out.read_bytes()
    job.train(*flags, "--steps", 5, "--seed", 3, env=env)
    resumed = job.train(*flags, "--steps", 10, "--resume", job.out, env=env)
    assert job.out.read_bytes() == unbroken
    assert (resumed["steps"], resumed["loss"]) == (10, whole["loss"])


@pytest.mark.parametrize("model_is_the_checkpoint", [False, True])
def test_a_resumed_run_inherits_the_flags_of_the_first(job, model_is_the_checkpoint):
    flags = ["--solver", "sgd", "--lr", 0.05, "--batch", 7, "--scale", 0.01, "--seed", 2, "--freeze", "conv"]
    job.train(*flags, "--epochs", 3)
    unbroken = job.out.read_bytes()
    job.train(*flags, "--epochs", 1)
    job.train("--epochs", 3, "--resume", job.out, model=job.out if model_is_the_checkpoint else None)
    assert job.out.read_bytes() == unbroken


@pytest.mark.parametrize("change", ["--solver=sgd", "--set=train.solver=sgd"])
def test_another_solver_keeps_the_weights_and_says_what_is_lost(trained, change):
    before = load_file(trained.out)
    result = trained.train("--resume", trained.out, change, "--lr", 1e-9, "--steps", 61)
    assert "not the solver's state (first_moment and second_moment)" in result["stderr"]
    assert "lr 0.01; the run goes on with 1e-9" in result["stderr"]
    np.testing.assert_allclose(load_file(trained.out)["conv.weight"], before["conv.weight"], atol=1e-7)


def test_a_resumed_run_tells_of_each_setting_that_is_not_repeated(job):
    settings = ["--set=train.clip_norm=2", "--set=loss.smoothing=0.1", "--set=layers.drop.rate=0.125"]
    job.train(*settings, "--class-weights", "balanced")
    assert "trained with" not in job.train(*settings, "--resume", job.out, "--steps", 11)["stderr"]
    told = job.train("--resume", job.out, "--steps", 12)["stderr"]
    assert "train.clip_norm 2.0; the run goes on with its default" in told
    assert "layers.drop.rate 0.125; the run goes on with 0.25" in told
    assert ("smoothing 0.1" in told, told.count("trained with")) == (True, 3)


def test_steps_are_totals(trained):
    before = load_file(trained.out)["conv.weight"]
    result = trained.train("--resume", trained.out, "--steps", 20)
    assert (result["steps"], "at step 60 already" in result["stderr"]) == (60, True)
    np.testing.assert_array_equal(load_file(trained.out)["conv.weight"], before)


def test_another_batch_size_finishes_the_epoch(job):
    job.train("--steps", 1)
    assert job.train("--resume", job.out, "--batch", 10, "--epochs", 2)["steps"] == 1 + 3 + 4


def test_other_data_begins_a_new_epoch(job):
    job.train("--steps", 2)
    fewer = f"{job.write_array('a.npy', job.x[:20])},{job.write_array('b.npy', job.y[:20])}"
    result = job.train("--resume", job.out, "--data", fewer, "--epochs", 2)
    assert (result["steps"], "a new epoch begins" in result["stderr"]) == (4, True)


def test_a_checkpoint_of_another_model_is_refused(trained):
    error = trained.train("--resume", trained.out, "--set", "layers.0.filters=5", status=2)["error"]
    assert all(part in error for part in ["conv.weight", "4x1x3x3", "5x1x3x3"])
    assert "not a checkpoint" in trained.train("--resume", trained.model, status=2)["error"]


@pytest.mark.slow
def test_50_kills_leave_whole_checkpoints_and_end_on_the_same_bits(talus, job):
    moments, flags = random.Random(50), ["--deterministic", "--checkpoint-every", 7, "--steps", 10**9]
    reached = 0
    for kill in range(50):
        last = job.version()
        process = job.start(*flags, *(["--resume", job.out] if kill else []))
        job.wait_for_checkpoint(process, unlike=last)
        time.sleep(moments.uniform(0, 0.01))
        process.kill()
        process.communicate()
        steps = talus.json("inspect", job.out)["steps"]
        assert steps > reached
        assert steps % 7 == 0
        reached = steps
    job.train("--deterministic", "--resume", job.out, "--steps", reached + 10)
    broken = job.out.read_bytes()
    job.train("--deterministic", "--steps", reached + 10)
    assert job.out.read_bytes() == broken
    assert sorted(os.listdir(job.folder)) == ["out.talus", "small.json", "x.npy", "y.npy"]


def test_a_full_disk_leaves_the_previous_checkpoint_whole(trained):
    before = trained.out.read_bytes()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, len(before) // 2))

    result = trained.train(
        "--resume", trained.out, "--steps", 99, "--checkpoint-every", 5, status=1, preexec_fn=limit_files
    )
    assert (str(trained.out) in result["error"], result["steps"]) == (True, 65)
    assert trained.out.read_bytes() == before
    assert sorted(os.listdir(trained.folder)) == ["out.talus", "small.json", "x.npy", "y.npy"]


def test_divergence_leaves_the_last_checkpoint_whole(talus, job):
    x = job.x.astype(np.float32)
    x[39] = 3e38
    flags = ["--data", f"{job.write_array('spike.npy', x)},{job.labels}", "--scale", 10, "--set", "train.shuffle=false"]
    assert "whole, at step 2" in job.train(*flags, "--checkpoint-every", 1, status=1)["error"]
    assert talus.json("inspect", job.out)["steps"] == 2


@pytest.mark.parametrize(
    ("device", "number"),
    [
        *((device, number) for device in ["cpu", "cuda"] for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]),
        pytest.param("opencl", signal.SIGINT, marks=pytest.mark.slow),
    ],
    indirect=["device"],
)
def test_a_signal_saves_the_step_reached_and_exits_130(talus, job, device, number):
    flags = ["--device", device, "--deterministic"]
    process = job.start(*flags, "--steps", 10**9, "--checkpoint-every", 50)
    job.wait_for_checkpoint(process)
    process.send_signal(number)
    result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, f"--resume {job.out}" in result["error"]) == (130, True)
    assert talus.json("inspect", job.out)["steps"] == result["steps"]
    job.train(*flags, "--resume", job.out, "--steps", result["steps"] + 4)
    resumed = job.out.read_bytes()
    job.train(*flags, "--steps", result["steps"] + 4)
    assert job.out.read_bytes() == resumed


def start_waiting_for_data(job):
    """Gives a run that is reading its inputs from a pipe, and the pipe's other end."""
    pipe = job.folder / "pipe"
    os.mkfifo(pipe)
    process = job.start("--data", f"{pipe},{job.labels}")
    return process, open(pipe, "wb")


def test_a_signal_before_the_first_step_replaces_nothing(job):
    job.out.write_text("an earlier result")
    process, pipe = start_waiting_for_data(job)
    with pipe:
        process.send_signal(signal.SIGINT)
        pipe.write(job.inputs.read_bytes())
    process.communicate(timeout=60)
    assert (process.returncode, job.out.read_text()) == (130, "an earlier result")


def test_a_second_signal_stops_at_once(job):
    process, pipe = start_waiting_for_data(job)
    with pipe:
        process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
