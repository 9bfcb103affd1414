import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce, DONE, lines, outcome, tally } from '../behaviour/shop.js';
import { databaseKinds, runSql, serverKinds, startProxy, until } from '../servers/index.js';
import { begin, ending, expectSound, open, recordingErrors, someoneWaits, stocked } from '../stock/fixture.js';

describe.each(serverKinds)('recovery on %s', (kind) => {
  test('a confirm whose commit is late is not refused for want of the hold that commits with it', async () => {
    const direct = await stocked(kind, { X: 5 });
    const proxy = await startProxy(direct.url);
    onTestFinished(() => proxy.close());
    const { stock } = await open(proxy.url);
    // A slow server can time the batch's lock out, which parts the two commands. Then there is nothing to see yet.
    for (let tries = 0, together = false; !together; tries++) {
      expect(tries).toBeLessThan(5);
      const id = `late${tries}`;
      const [holding, confirming] = ['hold', 'confirm'].map((kind) => new RegExp(`${kind}\\W+${id}`));
      // The hold's caller gives up, so the confirm is tried again alone, and names no item to wait for.
      const leaving = new AbortController();
      const late = proxy.once(holding, 'delayAndCut');
      const hold = ending(stock.deduct({ id, lines: lines({ X: 1 }), holdSeconds: 600 }, leaving));
      const confirm = ending(stock.confirm({ id }));
      proxy.onRequest = (bytes) => {
        if (!holding.test(bytes.toString('latin1'))) return;
        together = confirming.test(bytes.toString('latin1'));
        queueMicrotask(() => leaving.abort());
      };
      await late;
      expect(await hold).toMatchObject({ code: 'outcome_unknown' });
      const answer = await confirm;
      await proxy.deliverDelayed();
      const stored = await direct.shop.getDeduction({ id });
      if (together) expect([outcome(answer), stored?.state]).toEqual(['unknown_deduction', undefined]);
    }
    await expectSound(direct.stock);
  });

  test('once a locked id is free, the batch behind it goes in a few transactions', async () => {
    const site = await stocked(kind, { X: 2000, Y: 1 });
    const rival = await begin(site);
    await rival.take('o0', { Y: 1 });
    const commands = Array.from({ length: 1000 }, (_, n) => ({ type: 'deduct', id: `o${n}`, lines: lines({ X: 1 }) }));
    const batch = site.shop.batch({ commands });
    await until('the batch to be halved down to one command', () => site.stock.stats().retries >= 11, 60_000);
    await someoneWaits(site.url);
    const before = site.stock.stats().transactions;
    await rival.query('ROLLBACK');
    expect(tally((await batch).results)).toEqual({ done: 1000 });
    expect(site.stock.stats().transactions - before).toBeLessThanOrEqual(2);
  });
});

describe.each(databaseKinds)('on %s', (kind) => {
  test('background work that fails is logged, counted and fails ping, until it is mended', async () => {
    const errors: string[] = [];
    const logger = {
      info() {},
      warn() {},
      error: (fields: any, message: string) => errors.push(`${message}: ${fields.reason}`),
    };
    const { url, stock, shop } = await stocked(kind, { X: 5 }, { logger });
    await runSql(url, 'ALTER TABLE lastunit_holds RENAME TO renamed');
    await until('the failure', () => errors.length > 0);
    expect(errors[0]).toMatch(/^Releasing overdue holds failed: .*lastunit_holds/);
    expect(stock.stats().upkeepFailures).toBeGreaterThan(0);
    expect(await ending(stock.ping())).toMatchObject({ code: 'misconfigured' });
    expect(await ending(shop.hold('cart', { X: 1 }))).toMatchObject({ code: 'misconfigured' });
    await runSql(url, 'ALTER TABLE renamed RENAME TO lastunit_holds');
    await until('ping to pass', async () => (await ending(stock.ping())) === undefined);
  });

  test('so does work that is due only once a minute, which is then tried again sooner', async () => {
    const { errors, logger } = recordingErrors();
    const { url } = await stocked(kind, { X: 5 });
    await runSql(url, 'ALTER TABLE lastunit_events RENAME TO renamed');
    const { stock } = await open(url, { logger });
    await until('the failure', () => errors.includes('Dropping old events failed'));
    expect(await ending(stock.ping())).toMatchObject({ code: 'misconfigured' });
    await runSql(url, 'ALTER TABLE renamed RENAME TO lastunit_events');
    await until('ping to pass', async () => (await ending(stock.ping())) === undefined, 30_000);
  });

  test.each([
    ['sets what is available to 0', 'available = 0'],
    ['restores another past with the same version', 'available = 0, issued = 100'],
  ])('the row decides after an operator %s', async (_, change) => {
    const { url, shop } = await stocked(kind, { X: 100 });
    for (let n = 0; n < 30; n++) await shop.take(`o${n}`, { X: 1 });
    await runSql(url, `UPDATE lastunit_items SET ${change}`);
    expect(outcome(await ending(shop.take('more', { X: 1 })))).toMatch(/insufficient_stock|corrupt/);
    expect(await runSql(url, 'SELECT 1 FROM lastunit_items WHERE available = 0')).toHaveLength(1);
  });

  test('a rush that overlaps its commits sells each unit once, past repeats and another writer', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 6000 });
    const rival = (await open(url)).shop;
    const serials: number[] = [];
    let next = 0;
    await atOnce(100, async () => {
      for (let result: any = DONE; result.ok; ) {
        const n = next++;
        result = await (n % 2500 === 2499 ? rival : shop).take(n === 4000 ? 'o3950' : `o${n}`, { X: 1 });
        if (outcome(result) === 'done') serials.push(result.deduction.lines[0].serial);
      }
    });
    expect(serials.sort((a, b) => a - b)).toEqual(Array.from({ length: 6000 }, (_, n) => n + 1));
    await expectSound(stock);
  });
});

test('a batch whose answers would be huge runs what fits, and refuses the rest by name', async () => {
  const cart = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`S${n}`, 1]));
  const { stock, shop } = await stocked('sqlite', cart);
  await shop.take('big', cart);
  const commands: any[] = lines(cart).map((line, n) => ({
    type: 'giveBack',
    deductionId: 'big',
    id: `r${n}`,
    lines: [line],
  }));
  const { results } = await stock.batch({ commands });
  const { done, too_large: refused } = tally(results);
  expect([done + refused, done > 50 && done < 150]).toEqual([3000, true]);
  expect((await shop.getDeduction({ id: 'big' })).returns).toHaveLength(done);
  await expectSound(stock);
});

test('a request with a great many faults is refused for its first', async () => {
  const { stock } = await stocked('sqlite', { X: 1 });
  const strays = Object.fromEntries(Array.from({ length: 700_000 }, (_, n) => [`k${n}`, 1]));
  expect(await ending(stock.deduct({ id: 'o', lines: lines({ X: 1 }), ...strays }))).toMatchObject({ field: 'k0' });
  const bad = { type: 'deduct', id: 'o', lines: Array(5000).fill({ sku: 'X', quantity: 0 }) } as const;
  const { results } = await stock.batch({ commands: Array(780).fill(bad) });
  expect(results).toMatchObject(Array(780).fill({ code: 'invalid_request', field: 'lines[0].quantity' }));
});
