#!/usr/bin/env bash
# Runs bench/run.py with $PYTHON, or a python3 that has PyTorch, or else an environment made for it.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
if [[ -z ${PYTHON:-} ]] && ! python3 -c 'import matplotlib, onnx, onnxruntime, torch, torchvision' 2>/dev/null; then
    scripts/setup.sh bench
    python=.venv-bench/bin/python
fi
exec "$python" bench/run.py "$@"
