#!/usr/bin/env bash
# Makes a wheel in dist/ for other machines: auditwheel adds the libraries that talus links, and tags it manylinux.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build-wheel

[[ -x $build/tools/bin/auditwheel ]] || {
    echo "Installing into build-wheel/tools/, with pip: auditwheel patchelf" >&2
    python3 -m venv --clear "$build/tools"
    "$build/tools/bin/pip" install -q --disable-pip-version-check auditwheel patchelf
}
export PATH=$build/tools/bin:$PATH
rm -f "$build"/*.whl dist/talus-*.whl
pip wheel -q --disable-pip-version-check --no-deps -w "$build" . --config-settings build-dir="$build/cmake" \
    --config-settings cmake.define.TALUS_CARRIED_PACKAGES="libgomp1;libjansson4;libjpeg62-turbo;libpng16-16;libprotobuf-c1"
auditwheel repair -w dist "$build"/*.whl 2>"$build/auditwheel.log" || { cat "$build/auditwheel.log" >&2 && exit 1; }
ls dist/talus-*.whl
