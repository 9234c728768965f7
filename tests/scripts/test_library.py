"""What the shared library weighs."""

import subprocess


def test_the_stripped_library_is_under_8_mb(build, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "stripped.so", build / "libtalus.so"], check=True)
    assert (tmp_path / "stripped.so").stat().st_size < 8_000_000
