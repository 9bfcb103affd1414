import { openStock, type Stock, type StockOptions } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce, DONE, shopOn } from '../behaviour/shop.js';
import type { Backing } from '../behaviour/way.js';
import { allDeductions } from '../finding/suite.js';
import { runSql } from '../servers/index.js';
import { ending, expectSound } from '../stock/fixture.js';
import { boundary } from './boundary.js';

interface Deployment {
  open?: (options: StockOptions) => Promise<Stock>;
  /** False where no other connection can reach the database, so that nothing can damage it. */
  reachable?: boolean;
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

    if (!reachable) return;

    test('names and repairs an item whose row is gone', async () => {
      const { url, stock, shop } = await opened();
      for (const id of ['a', 'b', 'c']) await shop.take(id, { X: 1, Y: 1 });
      await runSql(url, `DELETE FROM lastunit_items WHERE sku = 'X'`);
      expect(await ending(shop.take('d', { X: 1 }))).toMatchObject({ code: 'corrupt' });
      expect(await shop.take('e', { Y: 1 })).toMatchObject(DONE);
      const report = await stock.audit({ repair: true });
      expect(report).toMatchObject({ ok: true, changed: [expect.stringContaining('item "X"')] });
      expect(await shop.take('d', { X: 997 })).toMatchObject(DONE);
      expect(await shop.available('X')).toBe(0);
      await expectSound(stock);
    });
  });
}
