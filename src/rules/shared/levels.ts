// What an item's balance allows.
import type { ItemRecord } from '../records.js';

type Level = Pick<ItemRecord, 'available' | 'floor'>;

export const onHand = ({ available, held }: ItemRecord): number => available + held;

/** What a deduction could take now. Only one that ships later may go below 0, since its units need not be there yet. */
export function takeable({ available, floor }: Level, shipLater: boolean): number {
  return Math.max(0, available - (shipLater ? floor : Math.max(0, floor)));
}

export const sellable = (item: Level): number => takeable(item, false);

export const isLow = (item: ItemRecord): boolean => item.lowAt !== null && sellable(item) <= item.lowAt;

/** What `shipLater` deductions may take off the shelf: the units that are there, less those that other holds need. */
export const shippable = (item: ItemRecord): number => Math.max(0, onHand(item) - (item.held - item.heldToShip));
