import { type Connection, query, type Row } from '../../db/connection.js';
import { pairKey } from '../../rules/keys.js';
import type { MovementKind } from '../../rules/results.js';
import { type StoredMovement, toMovements } from '../../store/ledger.js';
import { toChange, toItemKey } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { addItem, deductionName, FACTS, type Findings, type ItemTotals, itemName } from './records.js';

/** How each kind of movement may change what is available and what is held. */
const SHAPES: Record<MovementKind, (available: number, held: number) => boolean> = {
  adjust: (_, held) => held === 0,
  count: (_, held) => held === 0,
  configure: (available, held) => available === 0 && held === 0,
  amend: (available, held) => available !== 0 && (held === 0 || held === -available),
  ship: (available, held) => available === 0 && held < 0,
  shortfall: (available, held) => available > 0 && held === 0,
  deduct: (available, held) => available < 0 && held === 0,
  hold: (available, held) => available < 0 && held === -available,
  confirm: (available, held) => available === 0 && held < 0,
  return: (available, held) => available >= 0 && held <= 0 && (available === 0 || held === 0 || held === -available),
  cancel: (available, held) => available > 0 && (held === 0 || held === -available),
  expire: (available, held) => available > 0 && held === -available,
};

type Chain = ItemTotals & { key: string; name: string; shortfall: number };

/** Follows each item's chain of movements, which arrive in key order, and says what they add up to. */
export class LedgerAudit {
  movements = 0;
  private item: Chain | undefined;
  private readonly changes = new Map<string, [kind: string, id: string]>();

  constructor(private readonly findings: Findings) {}

  visit(row: Row): void {
    const itemKey = toItemKey(row);
    if (this.item?.key !== itemKey.key) this.endItem();
    this.item ??= {
      key: itemKey.key,
      name: itemName(itemKey),
      available: 0,
      held: 0,
      version: 0,
      issued: 0,
      countedVersion: 0,
      shortfall: 0,
    };
    const { item } = this;
    for (const movement of toMovements(row)) this.follow(item, movement);
    if (row.available_after !== item.available || row.held_after !== item.held) {
      this.findings.problem(`${item.name}: the movements from ${row.version} do not add up to the balance after them`);
    }
  }

  private follow(item: Chain, movement: StoredMovement): void {
    const { findings } = this;
    const { kind, ref, deductionId, version, serial, atMs, availableAfter, heldAfter } = movement;
    const [available, held] = [availableAfter - movement.availableBefore, heldAfter - movement.heldBefore];
    const wrong = (what: string): void => findings.problem(`${item.name}: movement ${version} ${what}`);
    this.movements++;

    if (version !== item.version + 1) wrong(`follows movement ${item.version}`);
    if (movement.availableBefore !== item.available || movement.heldBefore !== item.held)
      wrong('does not start where the one before ended');
    if (!Object.hasOwn(SHAPES, kind) || !SHAPES[kind](available, held))
      wrong(`is not a possible ${JSON.stringify(kind)}`);
    [item.available, item.held, item.version] = [availableAfter, heldAfter, version];
    if (item.available < 0 || item.held < 0) wrong('ends below zero');

    if (kind === 'shortfall') item.shortfall += available;
    else if (kind === 'adjust' || kind === 'count') {
      if (kind === 'count') item.countedVersion = item.version;
      item.shortfall = 0;
      this.changes.set(pairKey(kind, ref), [kind, ref]);
    } else if (deductionId !== null) {
      const subject = deductionName(deductionId);
      findings.add(subject, FACTS.held(item.name), held);
      if (kind === 'deduct' || kind === 'hold') {
        if (Number(serial) <= item.issued) wrong('gives out a number again');
        item.issued = Number(serial) - 1 - available;
        findings.add(subject, FACTS.taken(item.name, kind, serial, atMs), -available);
      } else if (kind === 'return') {
        findings.add(subject, FACTS.returnLine(item.name, ref), 1);
        findings.add(subject, FACTS.restocked(item.name, ref), available);
      } else findings.add(subject, FACTS.released(item.name, kind), available);
    }
  }

  endItem(): void {
    const { item, findings } = this;
    if (!item) return;
    addItem(findings, item.name, item, 1);
    if (item.shortfall > 0) {
      findings.problem(
        `${item.name}: the cache tier oversold it by ${item.shortfall}, and no adjustment or count has followed`,
      );
    }
    this.item = undefined;
  }

  /** The adjustments and counts seen since the last call must have their ids on record. */
  async checkChanges(connection: Connection, { flavor, tables }: Store): Promise<void> {
    if (this.changes.size === 0) return;
    const { rows } = await query(connection, flavor.select(tables.changes, [...this.changes.values()]));
    for (const { kind, id } of rows.map(toChange)) this.changes.delete(pairKey(kind, id));
    for (const [kind, id] of this.changes.values()) {
      this.findings.problem(`${kind} ${JSON.stringify(id)} is in the ledger, but its id is not on record`);
    }
    this.changes.clear();
  }
}
