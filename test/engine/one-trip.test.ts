// A process that has had a server to itself for a while decides from memory, and checks as it writes.
import { describe, expect, onTestFinished, test } from 'vitest';
import { DONE } from '../behaviour/shop.js';
import { runSql, serverKinds, startProxy } from '../servers/index.js';
import { begin, ending, expectSound, freshUrl, open, someoneWaits } from '../stock/fixture.js';

/** With these in its cart, a sale is sent in stages: the check, the balances, and the rest. */
const MANY = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`filler-${n}`, 1]));
const CHECK = /harmless|@checked/;

const cases = serverKinds.flatMap((kind) => [
  { kind, carts: 'short', more: {} },
  { kind, carts: 'long', more: MANY },
]);

describe.each(cases)('once $carts carts are decided from memory on $kind', ({ kind, carts, more }) => {
  async function alone() {
    const url = await freshUrl(kind);
    const proxy = await startProxy(url);
    onTestFinished(() => proxy.close());
    const { stock, shop } = await open(proxy.url);
    await shop.fill(Object.fromEntries(['X', 'Y', ...Object.keys(more)].map((sku) => [sku, 1000])));
    const take = (id: string, cart: object) => shop.take(id, { ...cart, ...more });
    let [requests, sold]: [string[], number] = [[], 0];
    proxy.onRequest = (bytes) => requests.push(bytes.toString('latin1'));
    while (!requests.some((text) => CHECK.test(text)) && sold < 100) {
      requests = [];
      await take(`calm-${sold++}`, { X: 1, Y: 1 });
    }
    const check = requests.find((text) => CHECK.test(text));
    expect(check?.includes(`calm-${sold - 1}`)).toBe(carts === 'short');
    return { url, proxy, stock, shop, take, left: 1000 - sold };
  }

  /** No movement marks these sales yet, so the ledger's key would not stop a second one. */
  function cacheTierSells(left: number): string[] {
    const serial = 1000 - left + 1;
    return [
      `UPDATE lastunit_items SET epoch = 'rush' WHERE sku = 'X'`,
      `INSERT INTO lastunit_deductions (id, created_ms, state, taken_lines)
       VALUES ('all', 1, 'confirmed', '[["X","",${left},0,${serial}]]')`,
      `INSERT INTO lastunit_journal (sku, location, first_serial, at_ms, sales)
       VALUES ('X', '', ${serial}, 1, '[["all",${left}]]')`,
    ];
  }

  test('units that the cache tier has sold meanwhile are not sold again', async () => {
    const { url, stock, take, left } = await alone();
    await runSql(url, 'BEGIN', ...cacheTierSells(left), 'COMMIT');
    expect(await take('late', { X: 1 })).toMatchObject({ code: 'insufficient_stock' });
    await expectSound(stock);
  });

  // MySQL's check does not wait for a locked row.
  if (kind === 'postgres') {
    test('nor are those that it commits while the check waits', async () => {
      const site = await alone();
      const rival = await begin(site);
      for (const statement of cacheTierSells(site.left)) await rival.query(statement);
      const late = site.take('late', { X: 1 });
      // The commit must come within the sale's short lock wait, which `someoneWaits` would miss.
      const waiting = 'SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))';
      await expect.poll(() => rival.query(waiting), { interval: 1, timeout: 30_000 }).not.toEqual([]);
      await rival.query('COMMIT');
      expect(await late).toMatchObject({ code: 'insufficient_stock' });
      await expectSound(site.stock);
    });
  }

  test('a sale that waits for a rival sees what the rival took', async () => {
    const site = await alone();
    const rival = await begin(site);
    await rival.take('all', { X: site.left });
    const late = site.take('late', { X: 1 });
    await someoneWaits(site.url);
    await rival.query('COMMIT');
    expect(await late).toMatchObject({ code: 'insufficient_stock' });
    await expectSound(site.stock);
  });

  test('an item that is held from outside does not keep its neighbours waiting', async () => {
    const site = await alone();
    const rival = await begin(site);
    await rival.take('held', { X: 1 });
    const [held, free] = [site.take('x', { X: 1 }), site.shop.take('y', { Y: 1 })];
    expect(await free).toMatchObject(DONE);
    expect(site.stock.stats().blockedItems).toBe(1);
    await rival.query('COMMIT');
    expect(await held).toMatchObject(DONE);
    await expectSound(site.stock);
  });

  test.each(['cutBefore', 'cutAfter'] as const)('a connection lost by %s sells the order once', async (fault) => {
    const { proxy, stock, shop, take, left } = await alone();
    const [result] = await Promise.all([take('doubt', { X: 1 }), proxy.once(/doubt/, fault)]);
    expect(result).toMatchObject({ ok: true });
    expect(await shop.available('X')).toBe(left - 1);
    await expectSound(stock);
  });

  test('a sale that is refused leaves its items unlocked, and the next goes through', async () => {
    const site = await alone();
    expect(await site.take('greedy', { X: site.left + 1 })).toMatchObject({ code: 'insufficient_stock' });
    await runSql(site.url, 'SELECT 1 FROM lastunit_items FOR UPDATE NOWAIT');
    expect(await site.take('next', { X: site.left })).toMatchObject(DONE);
    await expectSound(site.stock);
  });

  if (carts === 'long') {
    // The text of a prepared statement is sent only once, but its values name the items.
    const stage = (place: number) => {
      let seen = 0;
      return (bytes: Buffer) => bytes.includes('filler-499') && ++seen === place;
    };

    test.each([1, 2])('a connection lost after stage %i sells the order once', async (place) => {
      const { proxy, stock, shop, take, left } = await alone();
      const [result] = await Promise.all([take('cut', { X: 1 }), proxy.once(stage(place), 'cutAfter')]);
      expect(result).toMatchObject(DONE);
      expect(await shop.available('X')).toBe(left - 1);
      await expectSound(stock);
    });

    test('a sale whose deadline passes after its balances are written takes nothing', async () => {
      const { proxy, stock, shop, take, left } = await alone();
      const lines = Object.keys({ X: 1, ...more }).map((sku) => ({ sku, quantity: 1 }));
      const frozen = proxy.once(stage(2), 'freezeAfter');
      const late = ending(stock.deduct({ id: 'late', lines }, { deadlineMs: 1000 }));
      await frozen;
      expect(await late).toMatchObject({ code: 'unavailable' });
      proxy.thaw();
      expect(await take('next', { X: 1 })).toMatchObject(DONE);
      expect(await shop.available('X')).toBe(left - 1);
      await expectSound(stock);
    });
  }
});
