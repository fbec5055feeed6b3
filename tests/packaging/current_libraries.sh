#!/usr/bin/env bash
# Builds against newer libraries than Debian's and runs the unit tests. This is
# an optional check; docs/deployment.md says how to fill the prefix.
#
#   tests/packaging/current_libraries.sh PREFIX [BUILD_FOLDER]
set -euo pipefail
prefix=$(realpath "${1:?give the prefix that holds the libraries}")
root=$(realpath "$(dirname "$0")/../..")
build=${2:-$root/build-current}

# -Og compiles and tests soonest. NDEBUG must match the libraries', or Abseil's
# mutex fails to link.
cmake -S "$root" -B "$build" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_CXX_FLAGS_RELEASE="-Og -DNDEBUG" -DCMAKE_BUILD_RPATH="$prefix/lib" \
  -DCMAKE_EXE_LINKER_FLAGS="-L$prefix/lib"
cmake --build "$build" --parallel "${JOBS:-$(nproc)}"
ctest --test-dir "$build" --output-on-failure --parallel "${JOBS:-$(nproc)}"
