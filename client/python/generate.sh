#!/usr/bin/env bash
# Regenerates the messages from proto/, in place or under the given folder. The
# result is committed so that pip needs no protoc. Use Debian 12's protoc 3.21:
# its code runs on later protobuf runtimes, whereas a later protoc's code
# refuses runtimes older than itself.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$(realpath "${1:-$here}")

cd "$here/../../proto"
rm -f "$out"/nearbound/v1/*_pb2.py{,i}
protoc --python_out="$out" --pyi_out="$out" nearbound/v1/*.proto

{
  echo '"""Every message and enum of the API, whose fields proto/ describes. Written by generate.sh."""'
  printf '\n# flake8: noqa\n'
  basename -s .proto nearbound/v1/*.proto | LC_ALL=C sort | sed 's/.*/from nearbound.v1.&_pb2 import */'
} >"$out/nearbound/messages.py"
