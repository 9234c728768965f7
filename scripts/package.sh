#!/usr/bin/env bash
# Makes a .deb and a portable tarball in dist/. The two are linked differently, from one compilation.
set -euo pipefail
cd "$(dirname "$0")/.."
build="build-package"
umask 022
mkdir -p dist

if command -v dpkg-shlibdeps >/dev/null; then
    cmake -S . -B $build -DTALUS_TESTS=OFF -DTALUS_PORTABLE=OFF -DCMAKE_INSTALL_PREFIX=/usr \
        -DCMAKE_INSTALL_LIBDIR:STRING="lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" --log-level=WARNING
    cmake --build $build --target for_installing
    (cd $build && rm -f ./*.deb && cpack >/dev/null)
    cp $build/*.deb dist
else
    echo "No .deb is made, as this system has no dpkg-shlibdeps." >&2
fi

cmake -S . -B $build -DTALUS_TESTS=OFF -DTALUS_PORTABLE=ON -DCMAKE_INSTALL_PREFIX=/opt/talus \
    -DCMAKE_INSTALL_LIBDIR:STRING=lib --log-level=WARNING
cmake --build $build --target for_installing
name=talus-$($build/talus --version | cut -d' ' -f2)-linux-$(uname -m)
tree=$build/$name
rm -rf "$tree"
cmake --install $build --prefix "$tree" --strip >/dev/null
scripts/carry_libraries.sh "$tree/lib" "$tree/lib/talus"
tar -C $build --owner=0 --group=0 --sort=name -czf "$tree.tar.gz" "$name"
mv "$tree.tar.gz" dist
ls dist/talus*.deb "dist/$name.tar.gz" 2>/dev/null || true
