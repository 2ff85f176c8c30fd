#!/bin/bash
# Usage: tests/gpu.sh BUILD [STEP...]
#
# Runs the checks that only a real GPU can make, and leaves the output of each in BUILD/gpu-logs. It
# needs no CMake, so the programs may have been built on another machine. Most of the time goes to
# compiling kernels, which is why the programs run side by side.
set -u
build=$(realpath "$1")
shift
cd "$(dirname "$0")/.." || exit
logs=$build/gpu-logs seed=${LANEFOLD_SEED:-$RANDOM$RANDOM} seconds=${LANEFOLD_SECONDS:-60}
cores=$(getconf _NPROCESSORS_ONLN)
rm -rf "$logs" && mkdir "$logs"
export LANEFOLD_TEST_DEVICE=cuda LANEFOLD_BUILD=$build

# check NAME COMMAND... starts a command, which may take ten times as long as a fuzzer.
check() {
    local name=$1
    shift
    while (($(jobs -r | wc -l) >= cores)); do wait -n; done
    {
        timeout $((10 * seconds)) "$@" >"$logs/$name" 2>&1
        case $? in
        0) echo "ok $name" ;;
        77) echo "SKIPPED $name" ;;
        124) echo "STOPPED $name" ;;
        *) echo "FAILED $name: $(tail -n 1 "$logs/$name")" ;;
        esac | tee -a "$logs/summary"
    } &
}

fuzz=("$build/fuzz_trees" --device cuda --seed "$seed" --shapes 100000 --seconds "$seconds")

step_programs() {
    for program in "$build"/test_*; do
        check "${program##*/}" "$program"
    done
}

step_fuzzer() {
    check fuzzer "${fuzz[@]}" --cases 30
}

# The code for cards that lack sm_90's instructions.
step_earlier() {
    LANEFOLD_SM=80 check sm_80 "${fuzz[@]}" --cases 10
}

step_sanitizers() {
    local sanitize=(env LANEFOLD_EXACT_BLOCKS=1 compute-sanitizer --error-exitcode 1 --tool)

    for tool in memcheck racecheck initcheck synccheck; do
        check $tool "${sanitize[@]}" $tool "${fuzz[@]}" --cases 2 --rows 5000
    done
    check damaged_pages "${sanitize[@]}" memcheck "$build/test_mutations" damaged_pages
    check damaged_zstd "${sanitize[@]}" memcheck "$build/test_codecs" zstd
}

step_python() {
    local alone=leak_nothing # It measures the memory of the whole card.

    check python "${PYTHON:-python3}" -m pytest -q -rs -n "$cores" tests/python -k "not $alone" \
        --ignore-glob '*/test_wheel.py' --ignore-glob '*/test_read_releases.py'
    wait
    check python_alone "${PYTHON:-python3}" -m pytest -q -rs tests/python/test_package_gpu.py -k $alone
}

(($#)) || set -- programs fuzzer earlier sanitizers python
for step in "$@"; do
    "step_$step" || exit
    wait
done
! grep -qE '^(FAILED|STOPPED)' "$logs/summary"
