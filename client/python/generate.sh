#!/usr/bin/env bash
# Regenerates nearbound/v1 from proto/, or writes it under the given folder. The
# result is committed so that pip needs no protoc. Use Debian 12's protoc 3.21:
# its code runs on later protobuf runtimes, whereas a later protoc's code
# refuses runtimes older than itself.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$(realpath "${1:-$here}")

cd "$here/../../proto"
rm -f "$out"/nearbound/v1/*_pb2.py{,i}
protoc --python_out="$out" --pyi_out="$out" nearbound/v1/*.proto
