#!/bin/sh
# A short seeded simulation, and proof that a seed repeats and that the checker can fail. See docs/simulator.md.
set -eu
npx tsc -p simulator
simulate() { node --import tsx simulator/main.ts "$@"; }

simulate --seed 1 --faults 10000
first=$(simulate --seed 2 --faults 300)
second=$(simulate --seed 2 --faults 300)
if [ "$first" != "$second" ]; then
  echo 'Two runs with one seed differ, so the engine has a source of time or chance that simulator/world/globals.ts lacks' >&2
  exit 1
fi
node --import tsx simulator/plants/main.ts
