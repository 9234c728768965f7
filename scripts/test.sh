#!/usr/bin/env bash
# Every test and linter, or the stages named; `packages` and `threads` run only when named. It installs what they need.
# shellcheck disable=SC2317 # stages are called by name
set -uo pipefail
cd "$(dirname "$0")/.." || exit
source scripts/stages.sh

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH
export TALUS_TEST_REQUIRE=${TALUS_TEST_REQUIRE-opencl,oclgrind,nvrtc,clang,hdf5,curl,crypto,oracles,python,mpi,graphviz} # set-up installs these
unset PYTHONDONTWRITEBYTECODE           # or each run compiles pytest, NumPy and onnx anew
export OMP_WAIT_POLICY=passive          # a spinning thread would take another test's core
export POCL_WORK_GROUP_SPECIALIZATION=0 # or PoCL compiles each kernel twice
# The second is for CUDA's driver. The third shows where UBSan trapped, ahead of cmocka's handler.
export ASAN_OPTIONS=allocator_may_return_null=1:protect_shadow_gap=0:handle_sigill=2
export LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0

sources() {
    find cli examples include python src tests -type f -regextype posix-extended -regex ".*\.($1)" | sort
}

# pytest uses one processor, so all that can use several runs at a lower priority and fills the rest.
configure() { cmake -S . -B "$1" -DTALUS_TESTS=ON -DTALUS_WERROR=ON "${@:2}" --log-level=WARNING >/dev/null; }
build() { cmake --build "$1" -j "$jobs" --target "$2" | sed -E '/^\[[0-9/ %]+\] /d'; }
run_ctest() { nice -n 5 ctest --test-dir "$1" -L "$2" -j "$jobs" --timeout 480 --output-on-failure --no-tests=error; }

stage_setup() { scripts/setup.sh test; }
stage_build() { build build for_optimised_tests; }

# UBSan's messages are 9 MB of tables, which every start would relocate and every exit search for leaks. So it traps.
stage_sanitized_build() {
    configure build-sanitize -DTALUS_SANITIZE=ON -DCMAKE_C_FLAGS=-fsanitize-undefined-trap-on-error &&
        build build-sanitize for_sanitized_tests
}

stage_format() { sources 'c|h|cpp|cu|cuh|cl' | xargs clang-format --dry-run --Werror; }
stage_python_lint() { ruff check . && ruff format --check . && mypy .; }
stage_shell_lint() { shellcheck -x .ci/run scripts/*.sh tests/fuzz/*.sh packaging/completion/talus.bash; }
stage_layers() { python scripts/check_layers.py; }

stage_tidy() {
    sources c | grep -Ff <(sed -n "s|.*\"file\": \"$(pwd -P)/\(.*\)\".*|\1|p" build/compile_commands.json) |
        nice xargs -P "$jobs" -n 8 clang-tidy -p build --quiet 2>&1 | sed -E '/^[0-9]+ warnings? generated/d'
}

stage_c() { run_ctest build optimised; }
stage_sanitized_c() { TALUS_TEST_BRIEF=1 run_ctest build-sanitize sanitized; }
stage_python() { TALUS_BUILD=build pytest -m 'optimised and not packages'; }
stage_sanitized_python() { TALUS_BUILD=build-sanitize pytest -m 'not optimised and not packages'; }
stage_arm() { nice -n 5 scripts/test_arm.sh; }

stage_threads() {
    configure build-threads -DTALUS_SANITIZE_THREADS=ON && build build-threads for_threaded_tests || return
    # Drivers are not instrumented. Older sanitizers cannot start at newer kernels' random addresses.
    TALUS_HIDE_LIBRARIES=cuda,opencl TALUS_TEST_REQUIRE='' TALUS_TEST_BRIEF=1 TSAN_OPTIONS=allocator_may_return_null=1 \
        setarch -R ctest --test-dir build-threads -L threaded -j "$jobs" --output-on-failure --no-tests=error
}

stage_packages() {
    scripts/setup.sh package && scripts/setup.sh languages && scripts/setup.sh viewers && scripts/package.sh &&
        TALUS_BUILD=build TALUS_TEST_REQUIRE=packages,chromium,tensorboard,$TALUS_TEST_REQUIRE pytest -m packages
}

# lane STAGE...: starts those that were asked for, one after another, beside the other lanes.
lane() {
    local stage chosen=()
    for stage; do
        [[ " ${stages[*]} " != *" $stage "* ]] || chosen+=("$stage")
    done
    (trap - INT && run_lane "${chosen[@]}") & # or it would ignore Ctrl-C
}

(($#)) || set -- format python-lint shell-lint layers tidy arm sanitized-c sanitized-python c python
[[ " $* " =~ \ sanitized-(c|python)\  ]] && set -- sanitized-build "$@"
[[ " $* " =~ \ (arm|c|packages|python)\  ]] && set -- build "$@"
begin_stages build/logs setup "$@" && scripts/setup.sh compile-tests && configure build || exit

lane build
lane sanitized-build
(run_stage setup) # in the foreground, where sudo can ask for a password; a subshell, so that it times itself alone
wait
if ! grep -q FAILED "$logs"/*.verdict; then
    lane sanitized-python
    lane python packages
    lane sanitized-c c arm threads
    lane format python-lint shell-lint layers tidy
    wait
fi
end_stages
