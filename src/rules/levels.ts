import { type Adjust, type Count, type ItemKey, pairKey } from './commands.js';
import { QUANTITY_MAX } from './limits.js';
import { refuse, refuseItems, shortage } from './refusals.js';
import type { ChangeResult } from './results.js';
import type { ItemRecord, UnitOfWork } from './unit-of-work.js';

export function adjust(unit: UnitOfWork, command: Adjust): ChangeResult {
  const steps = command.lines.map((line) => ({ item: itemOrNew(unit, line), delta: line.delta }));
  return repeat(unit, command) ?? change(unit, command, steps);
}

export function count(unit: UnitOfWork, command: Count): ChangeResult {
  const repeated = repeat(unit, command);
  if (repeated) return repeated;
  const lines = command.lines.map((line) => ({ line, item: itemOrNew(unit, line) }));
  const moved = lines.filter(
    ({ line: { ifVersion, asOfVersion }, item }) =>
      (ifVersion !== undefined && ifVersion !== item.version) ||
      (asOfVersion !== undefined && (asOfVersion > item.version || asOfVersion < item.countedVersion)),
  );
  if (moved.length > 0) {
    const items = moved.map(({ item: { sku, location, version } }) => ({ sku, location, version }));
    return refuse({ code: 'version_mismatch', items });
  }
  const steps = lines.map(({ line, item }) => ({
    item,
    delta: line.onHand - unit.onHandAt(item, line.asOfVersion ?? item.version),
  }));
  return change(unit, command, steps);
}

function itemOrNew(unit: UnitOfWork, { key, sku, location }: ItemKey): ItemRecord {
  const zeros = { available: 0, held: 0, version: 0, issued: 0, countedVersion: 0 };
  return unit.items.get(key) ?? { key, sku, location, ...zeros, epoch: null, stored: false };
}

function repeat(unit: UnitOfWork, { type, id, digest }: Adjust | Count): ChangeResult | undefined {
  const earlier = unit.changes.get(pairKey(type, id));
  return earlier && (earlier.digest === digest ? { ok: true, replayed: true } : refuse({ code: 'id_reused' }));
}

function change(unit: UnitOfWork, command: Adjust | Count, steps: { item: ItemRecord; delta: number }[]): ChangeResult {
  const excess = steps.filter(
    ({ item, delta }) => item.available + item.held + delta > QUANTITY_MAX || -delta > QUANTITY_MAX,
  );
  if (excess.length > 0)
    return refuseItems(
      'overflow',
      excess.map(({ item }) => item),
    );
  const short = steps.filter(({ item, delta }) => item.available + delta < 0);
  if (short.length > 0) {
    return refuse({
      code: 'insufficient_stock',
      shortages: short.map(({ item, delta }) => shortage(item, -delta, item.available)),
    });
  }

  const { type: kind, id, digest, reason } = command;
  for (const { item, delta } of steps) {
    if (delta === 0 && item.version > 0) continue;
    unit.items.set(item.key, item);
    unit.move(item, { kind, ref: id, deductionId: null, atMs: unit.nowMs }, delta, 0);
    if (kind === 'count') item.countedVersion = item.version;
  }
  const record = { kind, id, digest, reason, createdMs: unit.nowMs };
  unit.changes.set(pairKey(kind, id), record);
  unit.newChanges.push(record);
  return { ok: true, replayed: false };
}
