// What an item's balance allows, as docs/api.md words it.
import type { Level } from './history.js';
import type { Balance } from './tables.js';

export const sum = (numbers: Iterable<number>): number => [...numbers].reduce((total, number) => total + number, 0);

export const onHandOf = ({ available, held }: Level): number => available + held;

/** A floor below 0 counts only for a deduction that ships later. */
export const floorOf = ({ floor }: Level, shipLater: boolean): number => (shipLater || floor > 0 ? floor : 0);

export const takeableOf = (level: Level, shipLater: boolean): number =>
  Math.max(0, level.available - floorOf(level, shipLater));

/** The units on hand that no hold without `shipLater` needs. */
export const shippableOf = ({ available, toShip }: Balance): number => Math.max(0, available + toShip);
