import type { Item } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { alertWhenLow, keepIndexInStep } from '../../examples/events.js';
import {
  canRun,
  databaseKinds,
  pgbouncerProgram,
  runSql,
  serverKinds,
  startPgBouncer,
  startProcess,
  until,
} from '../servers/index.js';
import { ending, freshUrl, open, stocked } from '../stock/fixture.js';
import { allItems } from './copy.js';
import { expectOneAtATime, following } from './following.js';

/** Ages every event past its time, and has a process drop them. */
async function dropAll(url: string) {
  const { stock } = await open(url);
  await stock.events();
  await runSql(url, 'UPDATE lastunit_events SET at_ms = 0');
  await (await open(url)).stock.close();
}

describe.each(databaseKinds)('follow on %s', (kind) => {
  test('lets one of two work at a time, and the other goes on from its place', async () =>
    expectOneAtATime(await freshUrl(kind)));

  test('offers the same events again after a throw', async () => {
    const { stock, shop } = await stocked(kind, { X: 10 });
    let tries = 0;
    const follower = following(stock, {}, async () => {
      if (++tries === 1) await shop.take('a', { X: 1 });
      if (tries < 3) throw new Error('not now');
    });
    await follower.hears('X@2');
    expect(follower.heard).toEqual(['X@1', 'X@1', 'X@1', 'X@2']);
  });

  test('a handler that is stuck holds up neither sales, other names nor closing', async () => {
    const { stock, shop } = await stocked(kind, { X: 10 });
    const stuck = following(stock, {}, () => new Promise(() => {}));
    await stuck.hears('X@1');
    const other = following(stock, { name: 'other', start: 'now' });
    await until('its start', () => other.status);
    await shop.take('a', { X: 1 });
    await other.hears('X@2');
    await stock.close();
    await other.done;
    expect([stuck.heard, other.heard]).toEqual([['X@1'], ['X@2']]);
  });
});

test.runIf(serverKinds.includes('postgres') && canRun('the pooler', pgbouncerProgram))(
  'followers take turns behind a pooler',
  async () => {
    const pooler = await startPgBouncer({ poolSize: 2 });
    onTestFinished(() => pooler.kill());
    await expectOneAtATime((await pooler.createDatabase()).url);
  },
);

test('a process that is killed in its handler is succeeded, and its last events come again', async () => {
  const { url, stock, shop } = await stocked(databaseKinds.at(-1) ?? 'sqlite', { X: 10 });
  await shop.take('a', { X: 1 });
  const script = `import { openStock } from 'lastunit';
    const stock = await openStock({ url: process.argv[1] });
    await stock.follow({ name: 'one', limit: 1 }, async ([{ item }]) => {
      if (item.version === 2) await new Promise(() => setInterval(console.log, 20, 'stuck'));
    });`;
  const args = ['--input-type=module', '--eval', script, url];
  const doomed = await startProcess({ command: process.execPath, args, ready: (output) => output.includes('stuck') });
  const successor = following(stock);
  await until('the standby', () => successor.status);
  expect(successor.status).toEqual({ active: false, behind: 1 });
  await doomed.kill();
  // This stands for the ten seconds of the lease.
  await runSql(url, 'UPDATE lastunit_followers SET until_ms = until_ms - 10000');
  await successor.hears('X@2');
  expect(successor.heard).toEqual(['X@2']);
});

test('follow rejects when events after its place are gone, unless it is told what to do', async () => {
  const { url, stock, shop } = await stocked('sqlite', { X: 10 });
  const before = following(stock);
  await before.hears('X@1').then(before.stop);
  await shop.take('lost', { X: 1 });
  await dropAll(url);
  await shop.take('kept', { X: 1 });
  expect(await ending(following(stock).done)).toMatchObject({ code: 'cursor_expired' });
  let gaps = 0;
  const mended = following(stock, { onGap: () => gaps++ });
  await mended.hears('X@3');
  expect([gaps, mended.heard]).toEqual([1, ['X@3']]);
});

test('follow refuses bad input by name', async () => {
  const { stock } = await stocked('sqlite', { X: 1 });
  const bad = [{ name: '' }, { name: 'a\0' }, { limit: 0 }, { start: 'new' }, { signal: 1 }, { onGap: 1 }, { nme: 1 }];
  for (const options of bad) {
    const error = await ending(stock.follow({ name: 'one', ...options } as any, () => {}));
    expect(error).toMatchObject({ code: 'invalid_request', field: Object.keys(options)[0] });
  }
  expect(await ending((stock.follow as any)({ name: 'one' }))).toMatchObject({ field: 'handler' });
});

describe('the guide', () => {
  test('warns once each time that stock falls low', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 8 });
    await stock.configure({ id: 'low', lines: [{ sku: 'mug', lowAt: 5 }] });
    const [sent, stop] = [[] as string[], new AbortController()];
    const alerting = alertWhenLow(stock, async ({ text }) => void (sent.push(text) === 2 && stop.abort()), stop.signal);
    for (const id of ['a', 'b', 'c']) await shop.take(id, { mug: 2 });
    await shop.fill({ mug: 10 });
    await shop.take('d', { mug: 7 });
    await alerting;
    expect(sent).toEqual(['Only 4 of mug left', 'Only 5 of mug left']);
  });

  test('keeps an index equal to the stock, also after it was away for too long', async () => {
    const { url, stock, shop } = await stocked('sqlite', { mug: 8, cap: 3 });
    const stored = new Map<string, Item>();
    const putIfNewer = async (items: Item[]) => {
      for (const item of items) if (item.version >= (stored.get(item.sku)?.version ?? 0)) stored.set(item.sku, item);
    };
    for (const round of [1, 2]) {
      const stop = new AbortController();
      const indexing = keepIndexInStep(stock, { putIfNewer }, stop.signal);
      await until('the copy', async () => stored.get('cap')?.version === round);
      await shop.take(`mug-${round}`, { mug: 1 });
      await until('the sale', () => stored.get('mug')?.available === 8 - round);
      expect([...stored.values()]).toEqual([...(await allItems(stock)).values()]);
      stop.abort();
      await indexing;
      await shop.take(`cap-${round}`, { cap: 1 });
      await dropAll(url);
    }
  });
});
