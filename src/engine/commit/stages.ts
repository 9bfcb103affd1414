// A batch of long carts takes as long to decide and encode as to store. Sent in stages, it keeps both sides busy: the
// server checks the items while the batch is decided, and updates them while the other rows are made.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Connection } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { MANY_ITEMS } from '../../store/flavors/flavor.js';
import type { SaveStages } from '../../store/save.js';
import type { Store } from '../../store/store.js';

const LONG_CART_ITEMS = 4;

export const isWorthStages = ({ flavor }: Store, items: number): boolean =>
  items >= (flavor.stagedItemsMin ?? Infinity);

/** Carts this long share many of their items, and each half of a batch would have to write those. */
export const isOfLongCarts = ({ items }: UnitOfWork, commands: number): boolean =>
  items.size >= Math.max(MANY_ITEMS, LONG_CART_ITEMS * commands);

/** Writes the balances, once `checked` says that their rows are locked. Gives the statements that are left. */
export async function writeInStages(
  connection: Connection,
  { dialect }: Store,
  { balances, rest }: SaveStages,
  checked?: Promise<unknown>,
): Promise<Sql[]> {
  const encoded = (statements: Sql[]): Sql[] => {
    for (const statement of statements) statement.encoded(dialect.encoder);
    return statements;
  };
  encoded(balances);
  await checked;
  const [, left] = await Promise.all([
    balances.length > 0 && connection.run(balances),
    nextTurn().then(() => encoded(rest())),
  ]);
  return left;
}
