#!/bin/sh
# Runs `make install` with nothing built yet, as a user does. Then builds and runs the example against
# what it installed: through the CMake package, shared and static, and through pkg-config.
set -eu
cmake=${CMAKE:-cmake}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Optimising and precompiling would take most of the time.
make install BUILD="$work/library" PREFIX="$work/prefix" \
    CMAKE_FLAGS="-DCMAKE_C_FLAGS_RELEASE=-O0 -DLANEFOLD_ARCHITECTURES=" >"$work/log" ||
    { tail -n 30 "$work/log"; exit 1; }

"$cmake" -S examples -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
"$cmake" --build "$work/build" >/dev/null

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name lanefold.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046 # the flags are several words
cc -std=c11 -Wall -Wextra -Wpedantic -Werror examples/read_file.c -o "$work/build/read_file_pc" \
    $(pkg-config --cflags --libs lanefold) -Wl,-rpath,"$PKG_CONFIG_PATH/.."
echo '#include <lanefold.h>' | cc -x c++ -Wall -Wextra -Werror -fsyntax-only -I"$work/prefix/include" -

test -f "$work/prefix/include/lanefold/device.cuh"

for program in read_file read_file_static read_file_pc; do
    "$work/build/$program" examples/data/flights.vortex | grep -q rows
done
"$work/prefix/bin/lanefold" check examples/data/flights.vortex
