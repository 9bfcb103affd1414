import type { Patch } from '../test/servers/patched-build.js';
import type { Rule } from './checker/evidence.js';
import type { Setup } from './cluster.js';

export interface Plant {
  name: string;
  on: Setup | 'old-snapshot';
  /** The rule that must catch it. Others may too. */
  rule: Rule;
  patches: Patch[];
}

const SQLITE: Setup = { kind: 'sqlite', cache: false };
const POSTGRES: Setup = { kind: 'postgres', cache: false };

/** The engine would stop these bugs itself before writing, and it is the checker that is on trial. */
const NO_ASSERTIONS: Patch = ['rules/invariants.js', 'if (holds)', 'if (true)'];

export const PLANTS: Plant[] = [
  {
    name: 'answer before commit',
    on: POSTGRES,
    rule: 'lost',
    patches: [['engine/commit/plan.js', 'entry.committing(commit)', 'entry.settle(new Map(decided).get(entry))']],
  },
  {
    name: 'no row lock',
    on: POSTGRES,
    rule: 'chain',
    // Without the lock the ledger's primary key still turns the loser back, so that goes too.
    patches: [
      ['store/flavors/postgres.js', "exclusive: 'FOR UPDATE OF t'", "exclusive: ''"],
      ['store/save.js', "'insert', 'movements'", "'claim', 'movements'"],
    ],
  },
  {
    name: 'no id check',
    on: SQLITE,
    rule: 'twice',
    // The deductions' primary key would stop the repeat, so that goes too.
    patches: [
      ['rules/commands/deduct.js', 'if (earlier)', 'if (false)'],
      ['store/save.js', "'insert', 'deductions'", "'claim', 'deductions'"],
      NO_ASSERTIONS,
    ],
  },
  {
    name: 'no cap on returns',
    on: SQLITE,
    rule: 'over-returned',
    patches: [
      ['rules/commands/give-back.js', '[offShelf, stillOut]', '[offShelf, () => Infinity]'],
      [
        'rules/commands/give-back.js',
        'Math.min(quantity, offShelf(line))',
        'quantity - Math.min(line.held, Math.max(0, quantity - offShelf(line)))',
      ],
      NO_ASSERTIONS,
    ],
  },
  {
    name: 'no Redis identity check',
    on: 'old-snapshot',
    rule: 'oversold',
    patches: [['cache/scripts.js', ' or entry[2] ~= identity', '']],
  },
  {
    name: 'a doubtful commit called undone',
    on: POSTGRES,
    rule: 'unasked',
    patches: [
      ['engine/queue/call.js', 'this.inDoubtCommits++', 'this.inDoubtCommits = 0'],
      ['engine/recovery/scheduler.js', '++job.outages < OUTAGES_MAX', 'false'],
    ],
  },
  {
    name: 'a cancel that frees one line',
    on: SQLITE,
    rule: 'partial',
    patches: [['rules/shared/lifecycle.js', 'line.held = 0;', '$& break;'], NO_ASSERTIONS],
  },
  {
    name: 'a shortage from a wrong level',
    on: SQLITE,
    rule: 'false shortage',
    patches: [['rules/shared/allocation.js', 'supplyOf(items.get(line.key), sourcing.shipLater)', '$& >> 1']],
  },
  {
    name: 'a journal folded backwards',
    on: 'old-snapshot',
    rule: 'order',
    patches: [['rules/fold.js', 'first.serial - second.serial', 'second.serial - first.serial']],
  },
  {
    name: "a backorder before another location's stock",
    on: SQLITE,
    rule: 'misallocated',
    patches: [['rules/shared/allocation.js', 'of [false, true]', 'of [true]']],
  },
  {
    name: 'an amendment that cuts returned units',
    on: SQLITE,
    rule: 'over-returned',
    patches: [['rules/shared/difference.js', ': stillOut(line)', ': line.quantity'], NO_ASSERTIONS],
  },
  {
    name: 'a shipment of an unpaid hold',
    on: SQLITE,
    rule: 'over-shipped',
    patches: [
      ['rules/commands/ship.js', "deduction.state === 'held'", '$& && !deduction.details?.shipLater'],
      NO_ASSERTIONS,
    ],
  },
  {
    name: 'safety stock sold',
    on: SQLITE,
    rule: 'oversold',
    patches: [['rules/shared/levels.js', 'Math.max(0, floor)', '0']],
  },
  {
    name: 'a feed that skips late commits',
    on: POSTGRES,
    rule: 'feed',
    // The sequencer keeps its place in the outbox, as one that polls by time would.
    patches: [
      ['engine/feed/sequencer.js', "reachesEnd ? '' : (page.at(-1)?.id ?? '')", 'page.at(-1)?.id ?? afterId'],
      ['engine/feed/sequencer.js', "afterId === '' && reachesEnd", 'reachesEnd'],
    ],
  },
  {
    name: 'a command that outlives its transaction',
    on: { kind: 'mariadb', cache: false },
    rule: 'torn',
    // The caller's ROLLBACK no longer waits for the command.
    patches: [['db/borrow/turns.js', 'held.get(connection) !== this', 'true']],
  },
  {
    name: 'a commit that does not wait for the standby',
    on: { ...POSTGRES, layout: 'standby' },
    rule: 'lost',
    patches: [['db/postgres/driver.js', "nullif(current_setting('synchronous_commit'), 'off')", "'local'"]],
  },
  {
    name: 'a pruning that archives no movement',
    on: { ...SQLITE, pruning: true },
    rule: 'upkeep',
    patches: [['engine/prune/movements.js', 'await run.archive(', 'void (']],
  },
  {
    name: 'an audit that forgets what was pruned',
    on: { ...SQLITE, pruning: true },
    rule: 'upkeep',
    patches: [['engine/audit/scope.js', 'await readHorizon(connection, store)', '0']],
  },
  {
    name: 'a webhook that skips a failed post',
    on: SQLITE,
    rule: 'feed',
    patches: [['http/events/webhook.js', 'answer.statusCode >= 300', 'false']],
  },
  {
    name: 'a commit that is not flushed',
    on: { kind: 'sqlite', cache: false, layout: 'power' },
    rule: 'lost',
    patches: [['db/sqlite-worker.js', 'synchronous = FULL', 'synchronous = NORMAL']],
  },
  {
    name: 'an archive that is not flushed',
    on: { kind: 'sqlite', cache: false, layout: 'power', pruning: true },
    rule: 'upkeep',
    patches: [['cli/prune.js', 'await file.sync();', '']],
  },
  {
    name: 'a failure unheard by the batch behind',
    on: { ...POSTGRES, eager: true },
    rule: 'lost',
    patches: [
      [
        'engine/commit/committer.js',
        'land(turn, plan, committed).then',
        'land(turn, plan, committed.catch(() => {})).then',
      ],
    ],
  },
];
