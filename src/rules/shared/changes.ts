// What the commands that change items directly have in common.

import { invalid } from '../check.js';
import { type ItemKey, merged, pairKey } from '../keys.js';
import { QUANTITY_MAX } from '../limits.js';
import type { ChangeRecord, ItemRecord } from '../records.js';
import { itemName, refuse, refuseItems, refuseShortages, shortage } from '../refusals.js';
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
  const refusal = refusalOf(command, changes);
  if (refusal) return refusal;
  const { type: kind, id } = command;
  for (const { item, delta } of changes) {
    if (delta === 0 && item.version > 0) continue;
    unit.move(item, { kind, ref: id, deductionId: null, atMs: unit.nowMs }, delta, 0);
    if (kind === 'count') item.countedVersion = item.version;
  }
  return recordChange(unit, command);
}

function refusalOf(
  { type, allowShort }: Change & { allowShort: boolean },
  changes: LevelChange[],
): Refusal | undefined {
  const excess = changes.filter(({ item, delta }) => onHand(item) + delta > QUANTITY_MAX || -delta > QUANTITY_MAX);
  if (excess.length > 0) {
    return refuseItems(
      'overflow',
      excess.map(({ item }) => item),
    );
  }
  const removable = (item: ItemRecord): number => (allowShort ? onHand(item) : Math.max(0, item.available));
  const short = changes.filter(({ item, delta }) => -delta > removable(item));
  if (!short[0]) return undefined;
  const shortages = short.map(({ item, delta }) => shortage(item, -delta, removable(item)));
  return refuseShortages(shortages, ...whyShort(type, short[0]));
}

function whyShort(type: Change['type'], { item, delta }: LevelChange): [cause: string, remedy?: string] {
  const [name, level] = [itemName(item), onHand(item)];
  if (level + delta < 0) return [`${name} has ${level} on hand, so ${-delta} cannot be taken away`];
  const held =
    item.held < level
      ? `${item.held} of the ${level} units of ${name} ${item.held === 1 ? 'is' : 'are'} held`
      : `${name} has ${level} on hand and ${item.held} held for orders`;
  const wish = type === 'count' ? `the count cannot be ${level + delta}` : `${-delta} cannot be taken away`;
  return [`${held}, so ${wish}`, 'If the units are really gone, send it again with allowShort'];
}
