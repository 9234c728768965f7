#!/usr/bin/env bash
# Builds dist/fuzz/, a folder that runs the targets of tests/fuzz under libFuzzer, ASan and UBSan, and then runs it.
#     scripts/fuzz.sh [SECONDS [NAME...]]      as dist/fuzz/run.sh takes them
#     scripts/fuzz.sh --build                  only builds; the folder can be copied to another machine
set -euo pipefail
cd "$(dirname "$0")/.."
build=build-fuzz dist=dist/fuzz

scripts/setup.sh fuzz
cmake -S . -B $build -DCMAKE_C_COMPILER=clang -DTALUS_SANITIZE=ON -DTALUS_FUZZ=ON --log-level=WARNING
cmake --build $build -j "$(nproc)" --target fuzzer

rm -rf $dist/seeds
mkdir -p $dist/lib
strip --strip-debug -o $dist/fuzzer $build/tests/fuzz/fuzzer
ldd $build/tests/fuzz/fuzzer | awk '/lib(cmocka|omp|jansson|jpeg|png16|protobuf-c|z)\.so/ { print $3 }' |
    xargs cp -L -t $dist/lib
cp -rL tests/fuzz/seeds tests/fuzz/run.sh $dist

[[ ${1:-} == --build ]] || exec $dist/run.sh "$@"
