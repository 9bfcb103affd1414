#!/usr/bin/env bash
# Runs a part of the suite on the newest Node of conda-forge: the parts that lean most on Node itself.
# packaging.sh also runs the installed package on it, against PostgreSQL and MariaDB.
set -euo pipefail
cd "$(dirname "$0")/../.."

node=$(node --import tsx --input-type=module -e "
  import { newestNode } from './test/servers/node.ts';
  import { pathOf } from './test/servers/programs.ts';
  console.log(pathOf(newestNode));
")
PATH=$(dirname "$node"):$PATH
echo "Node $(node --version)"
LASTUNIT_TEST_KINDS=sqlite timeout 300 node node_modules/vitest/vitest.mjs run \
  test/behaviour/library.test.ts test/client test/http/{requests,slow-callers}.test.ts test/files/{csv,xlsx}.test.ts
