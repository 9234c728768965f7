"""Help, flags, exit statuses, and what goes to stdout and stderr."""

import contextlib
import json
import os
import pty
import re
import subprocess

import pytest

COMMANDS = ["train", "eval", "predict", "inspect", "bench", "doctor"]


def test_help_lists_every_command_and_each_has_an_example(talus):
    overview = talus("--help").stdout
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert re.search(f"example:\n  talus {command}", talus(command, "--help").stdout)
    assert talus("help", "eval").stdout == talus("eval", "-h").stdout
    assert talus(status=2).stderr == overview
    assert re.fullmatch(r"talus \d+\.\d+\.\d+\n", talus("--version").stdout)


def test_the_manual_has_every_flag(talus, root):
    manual = (root / "docs" / "cli.md").read_text()
    for command in COMMANDS:
        for flag in re.findall(r"^  (--[a-z-]+)", talus(command, "--help").stdout, re.MULTILINE):
            assert f"`{flag}" in manual, f"{command} {flag}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian lenet", "did you mean train?"),
        ("train lenet --epoch 3", "did you mean --epochs?"),
        ("train lenet -batch 3", "did you mean --batch?"),
        ("train lenet --checkpoint 3", "did you mean --checkpoint-every?"),
        ("train lenet --zzzzzz", "see talus train --help"),
        ("train", "train needs MODEL"),
        ("train lenet mlp", 'does not expect "mlp"'),
        ("train lenet --data x.npy y.npy", "--data INPUTS,LABELS, with no space"),
        ("train lenet --steps", "--steps needs a value"),
        ("train lenet --out --quiet", "--out needs a value"),
        ("train lenet --steps 0", "whole number from 1"),
        ("train lenet --steps=1.5", "whole number from 1"),
        ("train lenet --seed -1", "whole number from 0"),
        ("train lenet --seed 99999999999999999999", "too large"),
        ("train lenet --batch 9999999999999", "batch is 9999999999999"),
        ("train lenet --threads 100000", "threads is 100000"),
        ("train lenet --lr nan", "number above 0"),
        ("train lenet --quiet=yes", "takes no value"),
        ("train lenet --steps 1 --epochs 1", "give one of them"),
        ("train lenet --solver adma", 'did you mean "adam"?'),
        ("train lenet --dtype int8", "f32, f64, bf16 or f16"),
        ("train lenet --tune --deterministic", "give one"),
        ("train lenet --resume a --weights b", "leave out --weights"),
        ("train lenet --set train.momentm=0.5", "momentum"),
        ("train lenet", "give --data"),
        ("train lenett", "lenet"),
        ("eval lenet", "give --data"),
        ("predict lenet x --classes c", "add --top"),
        ("inspect lenet --input-shape 3x", "3x227x227"),
        ("bench fit lenet", "train|infer MODEL"),
    ],
)
def test_bad_usage_is_named_with_its_remedy(talus, tmp_path, line, message):
    run = talus(*line.split(), "--json", status=2, cwd=tmp_path)
    assert message in json.loads(run.stdout)["error"]
    assert message in run.stderr
    assert not list(tmp_path.iterdir())


def test_a_device_that_is_not_there_exits_3(job):
    assert "cuda:99" in job.train("--device", "cuda:99", status=3)["error"]
    assert not job.out.exists()


def test_results_go_to_stdout_and_notices_to_stderr(talus, job):
    run = talus(*job.arguments("--test", job.data))
    assert "test accuracy" in run.stdout
    assert "divided by 255" in run.stderr
    assert "\x1b" not in run.stdout + run.stderr
    quiet = talus(*job.arguments("--quiet"))
    assert (quiet.stderr, "wrote" in quiet.stdout) == ("", True)


def test_a_result_that_cannot_be_written_fails(talus):
    with open("/dev/full", "w") as full:
        run = subprocess.run([talus, "inspect", "lenet"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (run.returncode, "cannot write the result" in run.stderr) == (1, True)


def test_training_outlives_the_reader_of_its_notices(job):
    reader, writer = os.pipe()
    os.close(reader)
    command = [job.talus, *map(str, job.arguments())]
    assert subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode == 1
    os.close(writer)
    assert job.talus.json("inspect", job.out)["steps"] == 10


def test_the_home_folder_is_found_after_a_comma_or_an_equals_sign(job):
    result = job.train("--data=~/x.npy,~/y.npy", "--out=~/net.onnx", env={"HOME": job.folder})
    assert result["out"] == str(job.folder / "net.onnx")
    assert "will be a .talus file" in result["stderr"]


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_a_bar(talus, job, no_colour):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run([talus, *map(str, job.arguments())], stdout=theirs, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert re.search(rb"\r\[.*========.*\] step 10/10", shown)
    assert (b"\x1b[32m" in shown) == (not no_colour)
    assert b"\r\x1b[Ktrained to step 10" in shown


def test_names_from_files_cannot_drive_the_terminal(talus, job):
    job.definition["layers"][0]["\x1b[2J"] = 1
    assert "\x1b" not in talus("inspect", job.write_model("odd.json", job.definition), status=2).stderr
    assert "\x1b" not in talus("inspect", "\x1b[2J.npy", status=2).stderr


def test_a_path_that_is_not_utf8_still_gives_json(talus):
    assert "caf?.json" in talus.json("inspect", os.fsdecode(b"caf\xe9.json"), status=2, errors="replace")["error"]
