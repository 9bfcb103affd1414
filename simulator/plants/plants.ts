import { type Patch, PLANTS as TORTURE_PLANTS } from '../../torture/plants.js';
import type { Scenario } from '../workload/scenarios.js';
import type { Rule } from '../world/world.js';

export interface Plant {
  name: string;
  /** The rule that must catch it. Others may too. */
  rule: Rule;
  /** The kind of round to hunt it in. The default is mixed trade. */
  scenario?: Scenario;
  patches: Patch[];
}

/** The engine would stop these bugs itself before writing, and it is the checker that is on trial. */
const NO_ASSERTIONS: Patch = ['rules/invariants.js', 'if (!holds)', 'if (false)'];

function fromTorture(name: string, rule: Rule): Plant {
  const found = TORTURE_PLANTS.find((plant) => plant.name === name);
  if (!found) throw new Error(`torture/plants.ts has no "${name}". Update simulator/plants/plants.ts`);
  return { name, rule, patches: found.patches };
}

export const PLANTS: Plant[] = [
  {
    name: 'a retry that does not wait for a commit in doubt',
    rule: 'unasked',
    scenario: 'checkouts',
    patches: [['engine/recovery/in-doubt.js', 'commits.size === 0', 'true']],
  },
  {
    name: 'a halved batch that never grows back',
    rule: 'service',
    scenario: 'locked-id',
    patches: [['engine/queue/lane.js', '[undefined, false, BATCH_ENTRIES_MAX]', '[undefined, false, this.entriesMax]']],
  },
  {
    name: 'a batch decided from one that failed',
    rule: 'false answer',
    scenario: 'rush',
    // The plan outlives the failure, and the rows that it rests on are not checked.
    patches: [
      [
        'engine/commit/committer.js',
        'this.speculation.forget();',
        'const kept = this.ahead; $& queueMicrotask(() => { this.ahead = kept; });',
      ],
      ['engine/commit/committer.js', 'ahead.connection === connection &&', ''],
      ['engine/commit/optimistic.js', '...remembered.check', '...(committing ? [] : remembered.check)'],
    ],
  },
  {
    name: 'a feed that passes over late commits',
    rule: 'feed',
    // The sequencer goes on from the last outbox row that it saw, so it never sees an earlier one that commits later.
    patches: [
      ['engine/feed/sequencer.js', "reachesEnd ? '' : (page.at(-1)?.id ?? '')", 'page.at(-1)?.id ?? afterId'],
      ['engine/feed/sequencer.js', '!whole && page.length > 0', 'false'],
    ],
  },
  {
    name: 'a cart that is split against its wish',
    rule: 'false answer',
    patches: [['rules/shared/allocation.js', 'chosen === undefined ? from : [chosen]', 'from']],
  },
  {
    name: 'an amendment that keeps cut units held',
    rule: 'chain',
    patches: [
      ['rules/commands/amend.js', '-delta, heldDelta, serial', '-delta, Math.max(0, heldDelta), serial'],
      NO_ASSERTIONS,
    ],
  },
  {
    name: 'a shipment of units that are not there',
    rule: 'oversold',
    patches: [['rules/commands/ship.js', 'lines, shippable)', 'lines, () => Infinity)'], NO_ASSERTIONS],
  },
  {
    name: 'a sale that passes the floor',
    rule: 'oversold',
    patches: [['rules/shared/levels.js', 'Math.max(0, floor)', '0'], NO_ASSERTIONS],
  },
  {
    name: 'no row lock',
    rule: 'chain',
    // Without the lock the ledger's primary key still turns the loser back, so that goes too.
    patches: [
      ['store/load.js', 'keys, { mode, short })', 'keys)'],
      ['store/save.js', "'insert', 'movements'", "'claim', 'movements'"],
    ],
  },
  fromTorture('answer before commit', 'lost'),
  fromTorture('no id check', 'twice'),
  fromTorture('no cap on returns', 'over-returned'),
  fromTorture('a doubtful commit called undone', 'unasked'),
  fromTorture('a cancel that frees one line', 'chain'),
  fromTorture('a shortage from a wrong level', 'false shortage'),
];
