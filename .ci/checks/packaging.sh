#!/usr/bin/env bash
# Installs the last commit outside the checkout, from `npm pack` and from a git URL, and uses it as a new user would.
set -euo pipefail
cd "$(dirname "$0")/../.."
node --import tsx .ci/checks/packaging/main.ts
