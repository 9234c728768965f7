#!/usr/bin/env bash
# Runs the targets of tests/fuzz under libFuzzer, ASan and UBSan, as many at a time as there are processors.
#     scripts/fuzz.sh [SECONDS [NAME...]]      600 seconds each, and all of them, by default
# Logs, the corpus that each grows, and any input that fails stay in build-fuzz/runs/.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build-fuzz seconds=${1:-600} names=("${@:2}")
if ((${#names[@]} == 0)); then
    mapfile -t names < <(basename -s .c tests/fuzz/targets/*.c)
fi

cmake -S . -B $build -DCMAKE_C_COMPILER=clang -DTALUS_SANITIZE=ON -DTALUS_FUZZ=ON --log-level=WARNING
cmake --build $build -j "$(nproc)" --target "${names[@]/#/fuzzer_}"

fuzz() {
    local runs=$build/runs/$1
    mkdir -p "$runs/corpus"
    cp -L tests/fuzz/seeds/"$1"/* "$runs/corpus"
    if "$build/tests/fuzz/fuzzer_$1" -max_total_time="$seconds" -timeout=10 -max_len=65536 \
        -artifact_prefix="$runs/" "$runs/corpus" >"$runs/log" 2>&1; then
        echo "$1: $(tail -n 1 "$runs/log")"
    else
        echo "$1: FAILED; see $runs/log" && return 1
    fi
}
export -f fuzz
export build seconds LSAN_OPTIONS=suppressions=$PWD/tests/support/leaks.supp:print_suppressions=0
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
