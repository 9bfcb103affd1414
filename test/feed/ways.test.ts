import { describe, expect, onTestFinished, test } from 'vitest';
import { cacheRig, OPENING } from '../scaling/cache-rig.js';
import { withoutUpkeep } from '../scaling/upkeep-proxy.js';
import { canRun, pgbouncerProgram, redisProgram, serverKinds, startPgBouncer, startProcess } from '../servers/index.js';
import { begin, open } from '../stock/fixture.js';
import { allEvents, allItems, brief, copyFrom, versions } from './copy.js';

describe.each(canRun('the cache tier', redisProgram) ? serverKinds : [])('the feed of the cache tier on %s', (kind) => {
  test('tells of sales that outlive Redis, and not of what a killed process only took from it', async () => {
    const rig = await cacheRig(kind);
    const way = await withoutUpkeep(rig.url);
    onTestFinished(() => way.close());
    const atCommit = way.once(/INSERT INTO lastunit_journal/, 'freezeBefore');
    const seller = await startProcess({
      command: process.execPath,
      args: ['--import', 'tsx', 'test/scaling/doomed-seller.ts', way.url, rig.redis.url],
      ready: (output) => output.includes('selling'),
    });
    await atCommit;
    await seller.kill();
    way.cutAll();
    await rig.sell(1);
    await rig.sellFast(1);
    await rig.redis.kill();

    // This process has no cache, and only waits: no read of its own may be what folds the sales.
    const { stock } = await open(rig.url);
    const heard = [];
    for (let cursor: string | undefined; !versions(heard).includes('X@4'); ) {
      const page = await stock.events({ cursor, waitMs: 30_000 });
      heard.push(...page.items);
      cursor = page.next;
    }
    expect(heard.map(brief)).toContain(`item.changed X ${OPENING - 3}`);
    const items = await allItems(stock);
    expect(copyFrom(await allEvents(stock))).toEqual(items);
  });
});

test.runIf(serverKinds.includes('postgres') && canRun('the pooler', pgbouncerProgram))(
  'behind a pooler, a late commit is heard, and what was rolled back to a savepoint is not',
  async () => {
    const pooler = await startPgBouncer({ poolSize: 2 });
    onTestFinished(() => pooler.kill());
    const site = await open((await pooler.createDatabase()).url);
    await site.shop.fill({ X: 10, Y: 10 });
    const { next: cursor } = await site.stock.events({ cursor: 'now' });
    const late = await begin(site);
    await late.query('SAVEPOINT cart');
    await late.take('undone', { X: 5 });
    await late.query('ROLLBACK TO SAVEPOINT cart');
    await late.take('late', { X: 1 });
    await site.shop.take('prompt', { Y: 1 });
    const { items, next } = await site.stock.events({ cursor });
    await late.query('COMMIT');
    expect([items.map(brief), (await allEvents(site.stock, next)).map(brief)]).toEqual([
      ['item.changed Y 9'],
      ['item.changed X 9'],
    ]);
  },
);
