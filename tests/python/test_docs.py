"""The samples of docs/python.md, which build on each other."""

import importlib.util
import re


def test_the_samples_run(root):
    samples = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    assert len(samples) == 6
    names: dict[str, object] = {}
    for sample in samples:
        if "import torch" not in sample or importlib.util.find_spec("torch"):
            exec(sample, names)
