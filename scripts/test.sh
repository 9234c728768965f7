#!/usr/bin/env bash
# Every test and linter, or the stages named. `make test` runs this after scripts/setup.sh.
# shellcheck disable=SC2317 # stages are called by name
set -uo pipefail
cd "$(dirname "$0")/.." || exit
source scripts/stages.sh

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH
export TALUS_TEST_REQUIRE=${TALUS_TEST_REQUIRE-opencl,oclgrind,nvrtc,clang,hdf5} # set-up installed these, so a skip is a failure
export POCL_WORK_GROUP_SPECIALIZATION=0 # or PoCL compiles each kernel twice
export ASAN_OPTIONS=allocator_may_return_null=1:protect_shadow_gap=0 # the second is for CUDA's driver
export LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0 UBSAN_OPTIONS=print_stacktrace=1

sources() {
    find cli examples include src tests -type f -regextype posix-extended -regex ".*\.($1)" | sort
}

configure() {
    cmake -S . -B "$1" -DTALUS_TESTS=ON -DTALUS_WERROR=ON "${@:2}" --log-level=WARNING
}

build() {
    configure "$@" && cmake --build "$1" -j "$jobs" | sed -E '/^\[[0-9/ %]+\] /d'
}

# Side by side, idle threads must sleep: spinning would take the other test's core.
run_ctest() {
    OMP_WAIT_POLICY=passive ctest --test-dir "$1" -j "$jobs" --timeout 300 --output-on-failure --no-tests=error \
        "${@:2}"
}

stage_format() { sources 'c|h|cu|cuh|cl' | xargs clang-format --dry-run --Werror; }
stage_python_lint() { ruff check . && ruff format --check . && mypy .; }
stage_shell_lint() { shellcheck -x .ci/run scripts/*.sh; }
stage_layers() { python scripts/check_layers.py; }

stage_tidy() {
    configure build || return
    sources c | grep -Ff <(sed -n "s|.*\"file\": \"$(pwd -P)/\(.*\)\".*|\1|p" build/compile_commands.json) |
        xargs -P "$jobs" -n 4 clang-tidy -p build --quiet 2>&1 | sed -E '/^[0-9]+ warnings? generated/d'
}

stage_c() { build build && run_ctest build; }
stage_python() { build build && TALUS_BUILD=build pytest; }
stage_arm() { scripts/test_arm.sh; }

# Three programs spend their time in NVRTC, clang and Oclgrind, which are not sanitized.
stage_sanitized_c() {
    build build-sanitize -DTALUS_SANITIZE=ON && run_ctest build-sanitize -E "ops_cuda_targets|ops_opencl_standard|ops_races"
}

stage_sanitized_cli() {
    build build-sanitize -DTALUS_SANITIZE=ON && TALUS_BUILD=build-sanitize pytest tests/cli -m 'not slow'
}

(($#)) || set -- format python-lint shell-lint layers tidy arm sanitized-c sanitized-cli c python
run_stages build/logs "$@"
