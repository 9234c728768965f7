#!/usr/bin/env bash
# Makes dist/portable/, which needs only the C library. With --tests it also holds the C tests, their fake drivers
# and Fashion-MNIST, laid out as a build folder so that it can serve as $TALUS_BUILD.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build-portable dist=dist/portable tests=OFF
[[ ${1:-} == --tests ]] && tests=ON

cmake -S . -B $build -DTALUS_PORTABLE=ON -DTALUS_TESTS=$tests --log-level=WARNING
cmake --build $build
rm -rf $dist
mkdir -p $dist/lib
cp -P $build/talus $build/libtalus.so* LICENSE $dist
cp -r include $dist

if [[ $tests == ON ]]; then
    (cd $build && find . -name CMakeFiles -prune -o \( -type l -o -type f \( -executable -o -name programs.txt \) \) \
        -exec cp -P --parents -t "../$dist" {} +)
    mkdir $dist/datasets
    cp -rL "${TALUS_DATA:-/usr/share/datasets}/fashion-mnist" $dist/datasets
fi

# Where a static library is missing or unfit for a shared one, the shared form travels in lib/.
scripts/carry_libraries.sh $dist $dist/lib
find $dist -type f -executable -exec strip --strip-unneeded {} +
echo "$dist holds $(du -sm --apparent-size $dist | cut -f1) MiB"
