"""Runs `talus topopt` on problems that a test states."""

import json

import pytest


@pytest.fixture
def topopt(talus, tmp_path):
    """Takes a built-in name or a problem, and flags. Works in tmp_path, and gives the JSON with "stderr" added."""

    def run(problem, *flags, **options):
        if isinstance(problem, dict):
            (tmp_path / "problem.json").write_text(json.dumps(problem))
            problem = "problem.json"
        done = talus("topopt", problem, "--device", "cpu", "--threads", 1, "--json", *flags, cwd=tmp_path, **options)
        return {**json.loads(done.stdout), "stderr": done.stderr}

    return run
