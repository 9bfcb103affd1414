#!/usr/bin/env bash
# Generates a Java client from the build's /openapi.json, and runs examples/java with it.
set -euo pipefail
cd "$(dirname "$0")/../.."
node --import tsx .ci/checks/java.ts
