import { describe, expect, test } from 'vitest';
import { atOnce, DONE, lines, outcome, tally } from '../behaviour/shop.js';
import { type DatabaseKind, databaseKinds, serverKinds, until } from '../servers/index.js';
import { begin, ending, expectSound, open, stocked } from './fixture.js';

/** An outside transaction has taken one X, and keeps its lock until `release`. */
async function withHeldX(kind: DatabaseKind, options?: object) {
  const site = await stocked(kind, { X: 100, Y: 100 }, options);
  await site.shop.hold('earlier', { X: 1 });
  const outside = await begin(site);
  await outside.take('outside', { X: 1 });
  const order = (id: string, call?: object) => ending(site.stock.deduct({ id, lines: lines({ X: 1 }) }, call));
  const stalled = () => until('a lock wait to time out', () => site.stock.stats().retries > 0);
  return { ...site, order, stalled, release: () => outside.query('COMMIT') };
}

describe.each(serverKinds)('a SKU that is held from outside, on %s', (kind) => {
  test('delays other SKUs once, while its own commands wait and then succeed', async () => {
    const { stock, shop, order, release } = await withHeldX(kind, { deadlineMs: 100_000 });
    const waiting = [order('x'), shop.confirm({ id: 'earlier' }), shop.take('both', { X: 1, Y: 1 })];
    expect(await shop.take('y', { Y: 1 })).toMatchObject(DONE);
    const { retries } = stock.stats();
    for (let n = 0; n < 30; n++) {
      waiting.push(order(`x${n}`));
      expect(await shop.take(`y${n}`, { Y: 1 })).toMatchObject(DONE);
    }
    // The held SKU's own lane times out now and then. A delay to each Y would count 30.
    expect(stock.stats().retries - retries).toBeLessThan(15);
    expect(stock.stats()).toMatchObject({ waiting: 33, blockedItems: 1 });
    expect(await shop.available('X')).toBe(99);

    await release();
    expect(tally(await Promise.all(waiting))).toEqual({ done: 33 });
    await until('the lane to close', () => stock.stats().blockedItems === 0);
    await expectSound(stock);
  });

  test('does not hold up the rest of a batch, whose commands on it keep their order', async () => {
    const { stock, shop, release } = await withHeldX(kind);
    const batch = stock.batch({
      commands: [
        { type: 'deduct', id: 'x', lines: lines({ X: 1 }) },
        { type: 'deduct', id: 'y', lines: lines({ Y: 1 }) },
        { type: 'giveBack', id: 'r', deductionId: 'x', lines: lines({ X: 1 }) },
      ],
    });
    await until('the other SKU to be sold', () => shop.getDeduction({ id: 'y' }));
    await release();
    expect(tally((await batch).results)).toEqual({ done: 3 });
  });

  test("does not keep other SKUs' holds from expiring", async () => {
    const site = await stocked(kind, { X: 2, Y: 1 });
    await Promise.all([site.shop.hold('x', { X: 1 }, 1), site.shop.hold('y', { Y: 1 }, 1)]);
    await (await begin(site)).take('outside', { X: 1 });
    await until('the hold on Y to be released', async () => (await site.shop.available('Y')) === 1);
    expect(await site.shop.kinds('Y')).toEqual(['adjust', 'hold', 'expire']);
  });
});

describe.each(databaseKinds)('waiting commands on %s', (kind) => {
  test('past the bound the answer is overloaded, at once, and those accepted still succeed', async () => {
    const { order, release } = await withHeldX(kind, { waitingMax: 10 });
    const accepted = atOnce(10, (n) => order(`o${n}`));
    const nextTurn = new Promise((resolve) => setImmediate(resolve, 'too late'));
    expect(await Promise.race([order('extra'), nextTurn])).toMatchObject({ code: 'overloaded' });
    await release();
    expect(tally(await accepted)).toEqual({ done: 10 });
    expect(await order('extra')).toMatchObject(DONE);
  });

  test('a call that passes its deadline or is aborted is unavailable, and never happens later', async () => {
    const { url, stock, shop, order, stalled, release } = await withHeldX(kind);
    const hasty = await open(url, { deadlineMs: 200 });
    const controller = new AbortController();
    const [patient, aborted] = [order('patient'), order('aborted', { signal: controller.signal })];
    const late = [order('late', { deadlineMs: 200 }), ending(hasty.shop.take('late-by-default', { X: 1 }))];
    await stalled();
    controller.abort();
    const givenUp = await Promise.all([...late, aborted, order('stillborn', { signal: controller.signal })]);
    expect(givenUp.map(outcome)).toEqual(Array(4).fill('unavailable'));
    expect(stock.stats().waiting).toBe(1);

    await release();
    expect(await patient).toMatchObject(DONE);
    await hasty.stock.close();
    expect(await shop.available('X')).toBe(97);
  });

  test('a long deadline passes while an earlier call with a longer one still waits', async () => {
    const { order, release } = await withHeldX(kind, { deadlineMs: 600_000 });
    const patient = order('patient');
    expect(await order('late', { deadlineMs: 5000 })).toMatchObject({ code: 'unavailable' });
    await release();
    expect(await patient).toMatchObject(DONE);
  });

  test('close finishes what was accepted, and takes nothing more', async () => {
    const { url, stock, shop, order, stalled, release } = await withHeldX(kind);
    const accepted = atOnce(20, (n) => order(`o${n}`));
    const closed = stock.close().then(() => stock.stats().waiting);
    const shut = { code: 'unavailable', message: expect.stringContaining('closed') };
    expect([await order('extra'), await ending(shop.item('X'))]).toMatchObject([shut, shut]);
    await stalled();
    await release();
    expect(await closed).toBe(0);
    expect(tally(await accepted)).toEqual({ done: 20 });
    expect(await (await open(url)).shop.available('X')).toBe(78);
  });
});

test("a wait for SQLite's one writer leaves the event loop and the reads free", async () => {
  const { shop, order, stalled, release } = await withHeldX('sqlite');
  const start = performance.eventLoopUtilization();
  const waiting = order('o');
  await stalled();
  // A wait on this thread would count as work, and bring this to nearly 1.
  expect(performance.eventLoopUtilization(start).utilization).toBeLessThan(0.7);
  expect(await shop.available('X')).toBe(99);
  await release();
  expect(await waiting).toMatchObject(DONE);
});
