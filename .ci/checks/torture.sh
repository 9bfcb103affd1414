#!/bin/sh
# A short seeded torture run, and proof that its checker can still fail. docs/guarantees.md has the full runs.
set -eu
npx tsc -p torture
if grep -rnE "from '[./]*(src|dist)/|from 'lastunit" torture; then
  echo 'torture/ must share no code with the engine' >&2
  exit 1
fi
node --import tsx torture/planted.ts --dry-run
node --import tsx torture/main.ts --seed 1 --minutes 0.5 --only sqlite postgres+redis postgres+pgbouncer \
  postgres+standby mariadb+shards mariadb+standby sqlite+pruning postgres+eager old-snapshot
node --import tsx torture/planted.ts --only 'safety stock sold' 'a feed that skips late commits'
