#!/usr/bin/env bash
# Lints the console, and checks its JSDoc types against the proto files.
set -euo pipefail
cd "$(dirname "$0")/../.."

NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 server/web/static/js

mkdir -p build
protoc -I proto --include_imports --descriptor_set_out=/dev/stdout nearbound/v1/nearbound.proto |
  /usr/bin/python3 server/web/api_types.py >build/api.d.ts
tsc --project server/web
