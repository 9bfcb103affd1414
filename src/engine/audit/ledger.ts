import { type Connection, query, type Row } from '../../db/connection.js';
import { pairKey } from '../../rules/keys.js';
import { isChange, type StoredMovement, toMovements } from '../../store/ledger.js';
import { toChange, toItemKey } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { Checkpoint } from '../../store/upkeep/checkpoints.js';
import { advance, originOf } from './chain.js';
import { FACTS, itemName } from './facts.js';
import { addItem } from './records.js';
import { type Findings, runAmount, type Tally } from './tally.js';

/** What one movement says about its deduction. */
function addMovement(tally: Tally, key: string, id: string, movement: StoredMovement): void {
  const { kind, ref, serial } = movement;
  const available = movement.availableAfter - movement.availableBefore;
  const held = movement.heldAfter - movement.heldBefore;
  tally.add(FACTS.holding, id, key, 0, held);
  if (serial !== null) tally.add(FACTS.numbers, id, key, 0, runAmount(serial, -available));
  if (kind === 'deduct') tally.add(FACTS.deduct, id, key, movement.atMs, -available);
  else if (kind === 'hold') tally.add(FACTS.hold, id, key, movement.atMs, -available);
  else if (kind === 'amend') tally.add(FACTS.amend, id, key, ref, -available);
  else if (kind === 'ship') tally.add(FACTS.ship, id, key, ref, -held);
  else if (kind === 'cancel' || kind === 'expire') tally.add(FACTS[kind], id, key, 0, available);
  else if (kind === 'return') {
    tally.add(FACTS.returnLine, id, key, ref, 1);
    tally.add(FACTS.restocked, id, key, ref, available);
  }
}

interface Chain {
  /** Where the audit takes the item up. Earlier movements, if they are still there, only speak of their deductions. */
  start: Checkpoint | undefined;
  at: Checkpoint;
  shortfall: number;
}

/** Follows each item's chain of movements, which arrive in key order, and says what they add up to. */
export class LedgerAudit {
  movements = 0;
  /** Those of the items on the page that is being visited. */
  checkpoints = new Map<string, Checkpoint>();
  private chain: Chain | undefined;
  private readonly changes = new Map<string, { kind: string; id: string; itemKey: string }>();

  constructor(private readonly findings: Findings) {}

  visit(row: Row): void {
    const itemKey = toItemKey(row);
    if (this.chain?.at.key !== itemKey.key) {
      this.endItem();
      const start = this.checkpoints.get(itemKey.key);
      this.chain = { start, at: start ? { ...start } : originOf(itemKey), shortfall: 0 };
    }
    const { chain } = this;
    const { at, start } = chain;
    const { tally, scope } = this.findings;
    for (const movement of toMovements(row)) {
      const { deductionId, atMs, version } = movement;
      this.movements++;
      if (deductionId !== null && scope.covers(deductionId, atMs)) addMovement(tally, at.key, deductionId, movement);
      if (!start || version > start.version) this.follow(chain, movement);
    }
    if (at.version !== start?.version && (row.available_after !== at.available || row.held_after !== at.held)) {
      this.findings.problem(
        'item',
        at.key,
        `has movements from ${row.version} that do not add up to the balance after them`,
      );
    }
  }

  private follow(chain: Chain, movement: StoredMovement): void {
    const { key } = chain.at;
    const { kind, ref, version, atMs } = movement;
    const flaw = advance(chain.at, movement);
    if (flaw) this.findings.problem('item', key, `has a movement ${version} that ${flaw}`);
    if (movement.deductionId !== null) return;
    if (kind === 'shortfall') chain.shortfall += movement.availableAfter - movement.availableBefore;
    else if (kind !== 'configure') chain.shortfall = 0;
    if (isChange(kind) && atMs >= this.findings.scope.horizonMs)
      this.changes.set(pairKey(kind, ref), { kind, id: ref, itemKey: key });
  }

  endItem(): void {
    const { chain, findings } = this;
    if (!chain) return;
    const { start, at, shortfall } = chain;
    // The checkpoint is added when its own table is read, since an item may have no movement left.
    if (start) addItem(findings.tally, start, -1);
    addItem(findings.tally, at, 1);
    if (shortfall > 0) {
      findings.note(
        `${itemName(at.key)}: the cache tier oversold it by ${shortfall}, and no adjustment or count has followed`,
      );
    }
    this.chain = undefined;
  }

  /** The adjustments, counts and configurations seen since the last call must have their ids on record. */
  async checkChanges(connection: Connection, { flavor, tables }: Store): Promise<void> {
    if (this.changes.size === 0) return;
    const keys = Array.from(this.changes.values(), ({ kind, id }) => [kind, id]);
    const { rows } = await query(connection, flavor.select(tables.changes, keys));
    for (const { kind, id } of rows.map(toChange)) this.changes.delete(pairKey(kind, id));
    for (const { kind, id, itemKey } of this.changes.values()) {
      this.findings.problem(
        'item',
        itemKey,
        `has ${kind} ${JSON.stringify(id)} in its ledger, but that id is not on record`,
      );
    }
    this.changes.clear();
  }
}
