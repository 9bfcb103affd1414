// Which events a unit of work gives, and how they are packed for storing.
import type { FeedEvent } from './results.js';
import { isLow, sellable } from './shared/levels.js';
import type { UnitOfWork } from './unit-of-work.js';
import { itemView, timeOf } from './views.js';

/** A stored event names its type by its index here, so a new type goes last. */
export const EVENT_TYPES = [
  'item.changed',
  'item.low',
  'item.sold_out',
  'item.restocked',
  'deduction.expired',
] as const;

const [CHANGED, LOW, SOLD_OUT, RESTOCKED, EXPIRED] = [0, 1, 2, 3, 4] as const;

type PackedItemEvent = [
  type: 0 | 1 | 2 | 3,
  atMs: number,
  sku: string,
  location: string,
  version: number,
  available: number,
  held: number,
  floor: number,
  lowAt: number | null,
];

export type PackedEvent = PackedItemEvent | [type: 4, atMs: number, deductionId: string];

export const isItemChange = (event: PackedEvent): event is PackedItemEvent => event[0] === CHANGED;

export function eventsOf({ changedItems, changedDeductions, nowMs }: UnitOfWork): PackedEvent[] {
  const events: PackedEvent[] = [];
  for (const [item, before] of changedItems) {
    if (item.version <= before.version) continue;
    const { sku, location, version, available, held, floor, lowAt } = item;
    const types: PackedItemEvent[0][] = [CHANGED];
    const [sells, sold] = [sellable(item) > 0, sellable(before) > 0];
    if (isLow(item) && !isLow(before)) types.push(LOW);
    if (sells !== sold) types.push(sells ? RESTOCKED : SOLD_OUT);
    for (const type of types) events.push([type, nowMs, sku, location, version, available, held, floor, lowAt]);
  }
  for (const [{ id, state }, stored] of changedDeductions) {
    if (state === 'expired' && stored?.state !== 'expired') events.push([EXPIRED, nowMs, id]);
  }
  return events;
}

export function eventView(event: PackedEvent, number: number): FeedEvent {
  const [cursor, at] = [String(number), timeOf(event[1])];
  if (event[0] === EXPIRED) return { cursor, type: EVENT_TYPES[EXPIRED], at, deductionId: event[2] };
  const [type, , sku, location, version, available, held, floor, lowAt] = event;
  const item = itemView({ sku, location, version, available, held, floor, lowAt });
  return { cursor, type: EVENT_TYPES[type], at, item };
}
