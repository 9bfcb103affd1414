// What the commands that change items directly have in common.

import { invalid } from '../check.js';
import { type ItemKey, merged, pairKey } from '../keys.js';
import { QUANTITY_MAX } from '../limits.js';
import type { ChangeRecord, ItemRecord } from '../records.js';
import { refuse, refuseItems, shortage } from '../refusals.js';
import type { ChangeResult, Refusal } from '../results.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { onHand } from './levels.js';

export interface Change {
  type: ChangeRecord['kind'];
  id: string;
  reason: string | null;
  digest: string;
}

export interface LevelChange {
  item: ItemRecord;
  delta: number;
}

export function eachItemOnce<Line extends ItemKey>(lines: Line[], problem: string): Line[] {
  return merged(lines, (_sum, _line, index) => {
    throw invalid(`lines[${index}].sku`, problem);
  });
}

/** The answer to a command whose id is on record, if it is. */
export function repeatedChange(unit: UnitOfWork, { type, id, digest }: Change): ChangeResult | undefined {
  const earlier = unit.changes.get(pairKey(type, id));
  return earlier && (earlier.digest === digest ? { ok: true, replayed: true } : refuse({ code: 'id_reused' }));
}

export function recordChange(unit: UnitOfWork, { type: kind, id, digest, reason }: Change): ChangeResult {
  const record = { kind, id, digest, reason, createdMs: unit.nowMs };
  unit.changes.set(pairKey(kind, id), record);
  unit.newChanges.push(record);
  return { ok: true, replayed: false };
}

export function changeLevels(
  unit: UnitOfWork,
  command: Change & { allowShort: boolean },
  changes: LevelChange[],
): ChangeResult {
  const refusal = refusalOf(changes, command.allowShort);
  if (refusal) return refusal;
  const { type: kind, id } = command;
  for (const { item, delta } of changes) {
    if (delta === 0 && item.version > 0) continue;
    unit.move(item, { kind, ref: id, deductionId: null, atMs: unit.nowMs }, delta, 0);
    if (kind === 'count') item.countedVersion = item.version;
  }
  return recordChange(unit, command);
}

function refusalOf(changes: LevelChange[], allowShort: boolean): Refusal | undefined {
  const excess = changes.filter(({ item, delta }) => onHand(item) + delta > QUANTITY_MAX || -delta > QUANTITY_MAX);
  if (excess.length > 0) {
    return refuseItems(
      'overflow',
      excess.map(({ item }) => item),
    );
  }
  const removable = (item: ItemRecord): number => (allowShort ? onHand(item) : Math.max(0, item.available));
  const short = changes.filter(({ item, delta }) => -delta > removable(item));
  if (short.length === 0) return undefined;
  return refuse({
    code: 'insufficient_stock',
    shortages: short.map(({ item, delta }) => shortage(item, -delta, removable(item))),
  });
}
