#!/usr/bin/env bash
# Installs what a job lacks: Debian's packages, announced first, and Python's inside the checkout.
#     scripts/setup.sh build|demo|package|python|languages|viewers|compile-tests|test|fuzz|bench
set -euo pipefail
cd "$(dirname "$0")/.."

# "package:program" is not needed where that program is on the path already.
build=(gcc:gcc libc6-dev cmake:cmake ninja-build:ninja libjansson-dev zlib1g-dev libjpeg-dev libpng-dev
    libprotobuf-c-dev protobuf-c-compiler:protoc-c)
python=(python3:python3)
python3 -c 'import ensurepip' 2>/dev/null || python+=(python3-venv)
python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || python+=(python3-dev)

install_packages() {
    local missing=() entry root=()
    for entry in "$@"; do
        [[ $entry == *:* ]] && command -v "${entry#*:}" >/dev/null && continue
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "${entry%:*}" 2>/dev/null) == installed* ]] && continue
        missing+=("${entry%:*}")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Going on; it needs its own forms of: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        root=(sudo)
        command -v sudo >/dev/null || { echo "As root, run: apt-get install ${missing[*]}" >&2 && exit 1; }
    fi
    echo "Installing on this system, with ${root[*]:+sudo }apt-get: ${missing[*]}" >&2
    local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    "${apt[@]}" update || echo "Some package lists are out of date; trying with them." >&2
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes the environment $1 hold the requirements $2. The copy inside it records that this was done.
install_python() {
    cmp -s "$2" "$1/requirements.txt" && "$1/bin/python" -c '' && return 0
    echo "Installing into $1/, with pip: $(grep -v '^#' "$2" | xargs)" >&2
    python3 -m venv --clear "$1"
    "$1/bin/python" -m pip install -q --disable-pip-version-check --no-compile -r "$2"
    cp "$2" "$1/requirements.txt"
}

# The tests compile every CUDA kernel, which takes NVRTC but no GPU.
install_nvrtc() {
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libnvrtc.so.1[23]* ]] && return 0
    compgen -G '.venv/lib/python*/site-packages/nvidia/*/lib/libnvrtc.so*' >/dev/null && return 0
    echo "Installing into .venv/, with pip: nvidia-cuda-nvrtc" >&2
    .venv/bin/python -m pip install -q --disable-pip-version-check nvidia-cuda-nvrtc==13.0.88
}

data=(dataset-fashion-mnist)
[[ -d ${TALUS_DATA:-/usr/share/datasets}/fashion-mnist ]] && data=()

case ${1:-} in
build) install_packages "${build[@]}" ;;
demo) install_packages "${build[@]}" "${data[@]}" ;;
package) install_packages "${build[@]}" dpkg-dev:dpkg-shlibdeps file:file ;;
languages) install_packages default-jdk-headless:javac libjna-java zsh:zsh fish:fish ;;
viewers) # after `test`
    install_packages chromium:chromium
    .venv/bin/python -c 'import tensorboard' 2>/dev/null && exit
    echo "Installing into .venv/, with pip: tensorboard" >&2
    .venv/bin/python -m pip install -q --disable-pip-version-check -c tests/requirements.txt tensorboard==2.22.0
    ;;
python) install_packages "${build[@]}" "${python[@]}" ;;
compile-tests) install_packages "${build[@]}" "${python[@]}" libcmocka-dev ;;
test)
    install_packages "${build[@]}" "${data[@]}" "${python[@]}" libcmocka-dev libonnx-testdata \
        clang:clang clang-format:clang-format clang-tidy:clang-tidy libomp-dev shellcheck:shellcheck \
        libhdf5-dev libcurl4 libsuitesparse-dev ocl-icd-libopencl1 pocl-opencl-icd oclgrind:oclgrind \
        g++:g++ pkgconf:pkg-config mandoc:mandoc openmpi-bin graphviz:dot \
        qemu-user:qemu-aarch64 gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross
    install_python .venv tests/requirements.txt
    install_nvrtc
    ;;
fuzz) install_packages "${build[@]}" libcmocka-dev clang:clang libclang-rt-dev libomp-dev ;;
bench)
    install_packages "${python[@]}" liblbfgs-dev g++:g++ # torch.compile builds C++ extensions
    install_python .venv-bench bench/requirements.txt
    ;;
*) echo "usage: scripts/setup.sh build|demo|package|python|languages|viewers|compile-tests|test|fuzz|bench" >&2 && exit 2 ;;
esac
