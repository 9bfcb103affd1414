import { type Connection, query, type Row } from '../../db/connection.js';
import { pairKey } from '../../rules/keys.js';
import type { MovementKind } from '../../rules/results.js';
import { isChange, type StoredMovement, toMovements } from '../../store/ledger.js';
import { toChange, toItemKey } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { FACTS } from './facts.js';
import { addItem, type ItemTotals } from './records.js';
import { type Findings, runAmount, type Tally } from './tally.js';

/** Whether this kind of movement can change what is available and what is held by these amounts. */
function isPossible(kind: MovementKind, available: number, held: number): boolean {
  const staysOrLeaves = held === 0 || held === -available;
  switch (kind) {
    case 'deduct':
      return available < 0 && staysOrLeaves;
    case 'hold':
      return available < 0 && held === -available;
    case 'adjust':
    case 'count':
      return held === 0;
    case 'configure':
      return available === 0 && held === 0;
    case 'amend':
      return available !== 0 && staysOrLeaves;
    case 'ship':
      return available === 0 && held < 0;
    case 'shortfall':
      return available > 0 && held === 0;
    case 'confirm':
      return available === 0 && held <= 0;
    case 'return':
      return held <= 0 && (available === 0 || available >= -held);
    case 'cancel':
      return available > 0 && held <= 0 && available >= -held;
    case 'expire':
      return available > 0 && held === -available;
    default:
      return false;
  }
}

/** What one movement says about its deduction. */
export function addMovement(tally: Tally, key: string, id: string, movement: StoredMovement): void {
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

type Chain = ItemTotals & { shortfall: number };

/** Follows each item's chain of movements, which arrive in key order, and says what they add up to. */
export class LedgerAudit {
  movements = 0;
  private item: Chain | undefined;
  private readonly changes = new Map<string, { kind: string; id: string; itemKey: string }>();

  constructor(private readonly findings: Findings) {}

  visit(row: Row): void {
    const { key } = toItemKey(row);
    if (this.item?.key !== key) this.endItem();
    this.item ??= { key, available: 0, held: 0, version: 0, issued: 0, countedVersion: 0, shortfall: 0 };
    const { item } = this;
    for (const movement of toMovements(row)) this.follow(item, movement);
    if (row.available_after !== item.available || row.held_after !== item.held) {
      this.findings.problem(
        'item',
        key,
        `has movements from ${row.version} that do not add up to the balance after them`,
      );
    }
  }

  private wrong({ key }: Chain, { version }: StoredMovement, what: string): void {
    this.findings.problem('item', key, `has a movement ${version} that ${what}`);
  }

  private follow(item: Chain, movement: StoredMovement): void {
    const { kind, ref, deductionId, version, serial, availableAfter, heldAfter } = movement;
    const available = availableAfter - movement.availableBefore;
    this.movements++;

    if (version !== item.version + 1) this.wrong(item, movement, `follows movement ${item.version}`);
    if (movement.availableBefore !== item.available || movement.heldBefore !== item.held) {
      this.wrong(item, movement, 'does not start where the one before ended');
    }
    if (!isPossible(kind, available, heldAfter - movement.heldBefore)) {
      this.wrong(item, movement, `is not a possible ${JSON.stringify(kind)}`);
    }
    if (heldAfter < 0 || availableAfter + heldAfter < 0) this.wrong(item, movement, 'ends below zero');
    item.available = availableAfter;
    item.held = heldAfter;
    item.version = version;

    if (serial !== null) {
      if (serial <= item.issued) this.wrong(item, movement, 'gives out a number again');
      item.issued = serial - 1 - available;
    }
    if (deductionId !== null) addMovement(this.findings.tally, item.key, deductionId, movement);
    else if (kind === 'shortfall') item.shortfall += available;
    else if (isChange(kind)) {
      if (kind === 'count') item.countedVersion = version;
      if (kind !== 'configure') item.shortfall = 0;
      this.changes.set(pairKey(kind, ref), { kind, id: ref, itemKey: item.key });
    }
  }

  endItem(): void {
    const { item, findings } = this;
    if (!item) return;
    addItem(findings.tally, item, 1);
    if (item.shortfall > 0) {
      findings.problem(
        'item',
        item.key,
        `was oversold by ${item.shortfall} in the cache tier, and no adjustment or count has followed`,
      );
    }
    this.item = undefined;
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
