// Each race is forced: the first command holds its locks in an open transaction until the second waits for them.
import { describe, expect, test } from 'vitest';
import { databaseKinds, until } from '../servers/index.js';
import { begin, expectSound, freshUrl, open, someoneWaits } from '../stock/fixture.js';
import { LATER, outcome, type Shop, shopOn } from './shop.js';

type Move = (shop: Shop) => Promise<any>;

const amend =
  (id: string, amounts: Record<string, number>, more = {}): Move =>
  (shop) =>
    shop.change('o', id, amounts, more);
const cancel: Move = (shop) => shop.cancel({ id: 'o' });
const give =
  (amounts: Record<string, number>): Move =>
  (shop) =>
    shop.give('o', 'r', amounts);
const ship =
  (id: string, amounts?: Record<string, number>): Move =>
  (shop) =>
    shop.send('o', id, amounts);

/** Of 5 X and 5 Y, a paid order holds 2 X. The last column is `available/held` of X and of Y afterwards. */
const RACES: [name: string, first: Move, second: Move, outcome: string, levels: string][] = [
  ['a cancel frees the line just added', amend('a', { X: 2, Y: 3 }), cancel, 'done', '5/0 5/0'],
  ['an amendment does not revive a cancelled order', cancel, amend('a', { X: 2, Y: 3 }), 'cancelled', '5/0 5/0'],
  ['a return cannot take units just cut', amend('a', { X: 1 }), give({ X: 2 }), 'exceeds_deducted', '4/1 5/0'],
  ['a cut cannot take units just returned', give({ X: 2 }), amend('a', { X: 1 }), 'exceeds_deducted', '5/0 5/0'],
  ['a shipment of all takes the new cart', amend('a', { X: 1, Y: 3 }), ship('s'), 'done', '4/0 2/0'],
  ['a cut cannot take units just shipped', ship('s'), amend('a', { X: 1 }), 'exceeds_deducted', '3/0 5/0'],
  ['a cancel cannot free units just shipped', ship('s', { X: 1 }), cancel, 'shipped', '3/1 5/0'],
  ['a unit is shipped once', ship('s', { X: 2 }), ship('t', { X: 1 }), 'exceeds_held', '3/0 5/0'],
  ['the later cart replaces the earlier', amend('a', { Y: 3 }), amend('b', { X: 4 }), 'done', '1/4 5/0'],
  [
    'one revision is amended once',
    amend('a', { Y: 3 }),
    amend('b', { X: 4 }, { ifRevision: 1 }),
    'revision_mismatch',
    '5/0 2/3',
  ],
  ['an amendment sent twice moves once', amend('a', { X: 3 }), amend('a', { X: 3 }), 'replayed', '2/3 5/0'],
  ['a new floor stops growth', (shop) => shop.floor({ X: 3 }), amend('a', { X: 3 }), 'insufficient_stock', '3/2 5/0'],
];

async function levels(shop: Shop): Promise<string> {
  const items = await Promise.all(['X', 'Y'].map(shop.item));
  return items.map(({ available, held }) => `${available}/${held}`).join(' ');
}

describe.each(databaseKinds)('on %s', (kind) => {
  /** SQLite has one lock, which the open transaction has from its start. */
  const blocked = async (url: string) => (kind === 'sqlite' ? undefined : someoneWaits(url));
  const seconds = kind === 'sqlite' ? ['the engine'] : ['the engine', 'another transaction'];

  test.each(seconds)('a command from %s that waits for a rival is judged by what the rival did', async (from) => {
    const site = await open(await freshUrl(kind));
    const holder = await begin(site);
    const waiter = from === 'the engine' ? undefined : await begin(site);
    await holder.query('COMMIT');
    for (const [name, first, second, expected, after] of RACES) {
      const shop = shopOn(site.stock, name);
      await shop.fill({ X: 5, Y: 5 });
      await shop.take('o', { X: 2 }, LATER);
      await holder.query(kind === 'sqlite' ? 'BEGIN IMMEDIATE' : 'BEGIN');
      await first(shopOn(site.stock.within(holder.driver) as any, name));
      const late = second(waiter ? shopOn(site.stock.within(waiter.driver) as any, name) : shop);
      await blocked(site.url);
      await holder.query('COMMIT');
      const result = await late;
      // From the second race on, the waiter is at the server's default level, which on MySQL has an old snapshot.
      await waiter?.query('COMMIT').then(() => waiter.query('BEGIN'));
      expect.soft([outcome(result), await levels(shop)], name).toEqual([expected, after]);
    }
    await expectSound(site.stock);
  });

  test('a hold that is extended in time outlives the expiry that waited for it, and a late one is refused', async () => {
    const site = await open(await freshUrl(kind));
    const { shop } = site;
    await shop.fill({ X: 1, Y: 1 });
    await shop.hold('late', { Y: 1 });
    await shop.hold('o', { X: 1 });
    const holder = await begin(site);
    await holder.query('COMMIT');
    const shorten = (deductionId: string) => shop.amend({ id: 'soon', deductionId, holdSeconds: 2 });
    const ends = (await Promise.all(['o', 'late'].map(shorten))).map(({ deduction }) =>
      Date.parse(deduction.expiresAt),
    );
    await holder.query(kind === 'sqlite' ? 'BEGIN IMMEDIATE' : 'BEGIN');
    expect(outcome(await holder.amend({ id: 'a', deductionId: 'o', holdSeconds: 600 }))).toBe('done');
    await until('the old end of the holds', () => Date.now() > Math.max(...ends));
    const rival = shop.take('rival', { X: 1 });
    await blocked(site.url);
    expect(outcome(await holder.amend({ id: 'a', deductionId: 'late', holdSeconds: 600 }))).toBe('expired');
    await holder.query('COMMIT');
    expect([outcome(await rival), await levels(shop)]).toEqual(['insufficient_stock', '0/1 1/0']);
    expect(outcome(await shop.confirm({ id: 'o' }))).toBe('done');
    await expectSound(site.stock);
  });
});
