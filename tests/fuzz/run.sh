#!/usr/bin/env bash
# Fuzzes each target for a time, JOBS at once or one on each processor. scripts/fuzz.sh puts this in dist/fuzz/.
#     run.sh [SECONDS [NAME...]]      600 seconds each, and all of them, by default
# Each target's log, failing inputs and corpus stay in runs/NAME/ beside this file, and the next run goes on from there.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-600} names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(basename -a seeds/*)

fuzz() {
    local runs=runs/$1 verdict=ok
    mkdir -p "$runs/corpus"
    TALUS_FUZZ_TARGET=$1 ./fuzzer -max_total_time="$seconds" -timeout=10 -max_len=65536 -rss_limit_mb=4096 \
        -artifact_prefix="$runs/" "$runs/corpus" "seeds/$1" >"$runs/log" 2>&1 || verdict=FAILED
    printf '%-15s %-6s %s\n' "$1" $verdict "$(grep -a ' cov: ' "$runs/log" | tail -n 1)"
    [[ $verdict == ok ]] && return
    grep -aE 'ERROR|runtime error|SUMMARY|^status |unit written' "$runs/log" || tail -n 3 "$runs/log"
    return 1
}
processors=$(env -u OMP_NUM_THREADS nproc) # nproc obeys that variable
export -f fuzz
export seconds OMP_NUM_THREADS=1 ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${names[@]}" | xargs -P "${JOBS:-$processors}" -n 1 bash -c 'fuzz "$0"'
