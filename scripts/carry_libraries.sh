#!/usr/bin/env bash
# Copies the shared libraries that the programs under FROM need, but for the C library's own, into TO. The licences of
# those, and of the ones that are linked statically, go with them.
#     scripts/carry_libraries.sh FROM TO
set -euo pipefail
mkdir -p "$2"
find "$1" -type f \( -executable -o -name '*.so*' \) -exec ldd {} + |
    awk '/lib(cmocka|gomp|jansson|jpeg|png16|protobuf-c|z)\.so/ { print $3 }' | sort -u | xargs -r cp -L -t "$2"
for package in libgomp1 libjansson4 libjpeg62-turbo libpng16-16 libprotobuf-c1 zlib1g; do
    [[ ! -f /usr/share/doc/$package/copyright ]] || cp /usr/share/doc/$package/copyright "$2/$package.copyright"
done
