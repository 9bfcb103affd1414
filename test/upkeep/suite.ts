import { openStock, type Stock, type StockOptions } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce, DONE, outcome, shopOn } from '../behaviour/shop.js';
import type { Backing } from '../behaviour/way.js';
import { allDeductions } from '../finding/suite.js';
import { runSql, until } from '../servers/index.js';
import { ending, expectSound } from '../stock/fixture.js';
import { boundary } from './boundary.js';

interface Deployment {
  open?: (options: StockOptions) => Promise<Stock>;
  /** False where no other connection can reach the database, so that nothing can damage it. */
  reachable?: boolean;
}

/** Waits until the feed has told of the item as it is now. */
async function heardOf(stock: Stock, sku: string) {
  const { version } = await shopOn(stock).item(sku);
  await until(`the event of version ${version}`, async () =>
    (await stock.events({ limit: 1000 })).items.some(
      (event) => event.type === 'item.changed' && event.item.sku === sku && event.item.version === version,
    ),
  );
}

/** Pruning and repair in one kind of deployment. */
export function upkeepSuite(name: string, backing: Backing, { open = openStock, reachable = true }: Deployment = {}) {
  async function opened() {
    const { url, options, drop } = await backing();
    const stock = await open({ ...options, url });
    onTestFinished(() => stock.close().then(drop));
    const shop = shopOn(stock);
    await shop.fill({ X: 1000, Y: 1000 });
    return { url, stock, shop };
  }

  describe(`upkeep on ${name}`, () => {
    test('prunes each round of trade during the next, and keeps the open hold findable', async () => {
      const { stock, shop } = await opened();
      await shop.hold('cart', { X: 2 });
      const trade = (round: number) =>
        atOnce(10, async (caller) => {
          const id = `${round}-${caller}`;
          expect(await shop.take(id, { X: 2, Y: 1 })).toMatchObject(DONE);
          expect(await shop.take(`${id}-owned`, { Y: 1 }, { owner: 'ann' })).toMatchObject(DONE);
          expect(await shop.give(id, 'rma', { X: 1 })).toMatchObject(DONE);
        });
      await trade(0);
      for (const round of [1, 2]) {
        const before = await boundary();
        const [report] = await Promise.all([stock.prune({ before }), trade(round)]);
        expect(report.deductions).toBe(20);
        await expectSound(stock);
      }
      expect(await stock.audit()).toMatchObject({ deductions: 21 });
      expect(await allDeductions(stock, {})).toHaveLength(21);
      expect(await allDeductions(stock, { sku: 'X' })).toHaveLength(11);
      expect(await allDeductions(stock, { owner: 'ann' })).toHaveLength(10);
      expect(await shop.confirm({ id: 'cart' })).toMatchObject(DONE);
      expect([await shop.available('X'), await shop.available('Y')]).toEqual([968, 940]);
    });

    test('lets no sale write back an item as it was before a pruning', async () => {
      const { stock, shop } = await opened();
      // After this many sales with no other writer, the engine takes the item's row from memory.
      for (let sale = 0; sale < 30; sale++) await shop.take(`old${sale}`, { X: 1 });
      const { version } = await shop.item('X');
      await stock.prune({ before: await boundary() });
      expect(await shop.take('next', { X: 1 })).toMatchObject(DONE);
      expect(await shop.history({ sku: 'X' })).toMatchObject({ items: [{ ref: 'next' }], firstVersion: version + 1 });
      await expectSound(stock);
    });

    test('keeps the events of what it pruned, and lets a reader of the history go on', async () => {
      const { stock, shop } = await opened();
      for (const id of ['a', 'b', 'c']) await shop.take(id, { X: 1 }, { owner: 'ann' });
      await shop.cancel({ id: 'c' });
      const { next } = await shop.history({ sku: 'X', limit: 1 });
      const events = async () => (await stock.events({ limit: 1000 })).items;
      await heardOf(stock, 'X');
      const heard = await events();
      expect(await stock.prune({ before: await boundary() })).toMatchObject({ deductions: 3 });
      expect(await events()).toEqual(heard);
      await shop.take('a', { X: 1 });
      expect(await shop.history({ sku: 'X', cursor: next })).toMatchObject({
        items: [{ version: 6 }],
        firstVersion: 6,
      });
    });

    test('keeps the totals of owners, but for one who is forgotten before, during or after it', async () => {
      const { stock, shop } = await opened();
      const owners = ['before', 'during', 'after', 'never'];
      const claim = (id: string, owner: string) =>
        shop.deduct({ id: `${id} ${owner}`, owner, lines: [{ sku: 'X', quantity: 1, ownerLimit: 1 }] });
      for (const owner of owners) await claim('first', owner);
      await stock.forgetOwner({ owner: 'before' });
      const archive = async () => void (await stock.forgetOwner({ owner: 'during' }));
      await stock.prune({ before: await boundary(), archive });
      await expectSound(stock);
      await stock.forgetOwner({ owner: 'after' });
      const again = await atOnce(owners.length, (index) => claim('second', owners[index]));
      expect(again.map(outcome)).toEqual(['done', 'done', 'done', 'owner_limit']);
      await expectSound(stock);
    });

    if (!reachable) return;

    test('names and repairs an item whose row is gone', async () => {
      const { url, stock, shop } = await opened();
      for (const id of ['a', 'b', 'c']) await shop.take(id, { X: 1, Y: 1 });
      await runSql(url, `DELETE FROM lastunit_items WHERE sku = 'X'`);
      expect(await ending(shop.take('d', { X: 1 }))).toMatchObject({ code: 'corrupt' });
      expect(await shop.take('e', { Y: 1 })).toMatchObject(DONE);
      const report = await stock.audit({ repair: true });
      expect(report).toMatchObject({ ok: true, changed: [expect.stringContaining('item "X"')] });
      await heardOf(stock, 'X');
      expect(await shop.take('d', { X: 997 })).toMatchObject(DONE);
      expect(await shop.available('X')).toBe(0);
      await expectSound(stock);
    });
  });
}
