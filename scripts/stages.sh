# shellcheck shell=bash
# Runs named stages, for test.sh and gpu.sh. The stage "a-b" is the function stage_a_b. Each runs in a subshell, even
# after a failure, and leaves a log and a line of the summary in the folder $logs.

# begin_stages LOGS STAGE...: checks the names, and sets the order of the summary.
begin_stages() {
    logs=$1 stages=("${@:2}")
    local stage
    for stage in "${stages[@]}"; do
        declare -F "stage_${stage//-/_}" >/dev/null && continue
        echo "There is no stage \"$stage\"; choose from: $(compgen -A function stage_ | cut -c7- | tr _ - | xargs)" >&2
        return 2
    done
    mkdir -p "$logs" && rm -f "$logs"/*.verdict || return 2
}

run_stage() {
    local stage=$1 TIMEFORMAT='%0R %0U %0S' verdict=ok wall user system
    echo "---- $stage"
    { time "stage_${stage//-/_}" 2>&1 | tee "$logs/$stage.log"; } 2>"$logs/$stage.verdict"
    ((PIPESTATUS[0] == 0)) || verdict=FAILED
    read -r wall user system <"$logs/$stage.verdict"
    printf '%-18s %-6s %4d s, CPU %4d s\n' "$stage" $verdict "$wall" $((user + system)) >"$logs/$stage.verdict"
    [[ $verdict == ok ]]
}

# run_lane STAGE...: for running beside other lanes, so each stage's output comes in one piece, when it ends.
run_lane() {
    local stage output
    for stage; do
        output=$(run_stage "$stage")
        echo "$output"
    done
}

# Prints the lines of a log in which a test runner sums up.
closing_lines() {
    grep -aE '^[0-9]+% tests passed|^=+ .* in [0-9.]+s|^[0-9]+ passed, [0-9]+ failed|^=+ [A-Z]+ SUMMARY' "$1" || true
}

# Prints the summary. Fails if a stage failed or did not run.
end_stages() {
    local stage failed=0
    echo "---- summary, after $SECONDS s; logs are in $logs"
    for stage in "${stages[@]}"; do
        if [[ -f $logs/$stage.verdict ]]; then
            cat "$logs/$stage.verdict"
            closing_lines "$logs/$stage.log"
        else
            printf '%-18s not run\n' "$stage"
        fi
        grep -qs ' ok ' "$logs/$stage.verdict" || failed=1
    done
    return $failed
}

# run_stages LOGS STAGE...: one after another.
run_stages() {
    begin_stages "$@" || return
    local stage
    for stage in "${stages[@]}"; do
        run_stage "$stage"
    done
    end_stages
}
