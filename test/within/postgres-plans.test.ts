// On a direct connection to PostgreSQL, a command's statements are prepared.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DONE } from '../behaviour/shop.js';
import { canRun, connectSql, pgbouncerProgram, serverKinds, startPgBouncer } from '../servers/index.js';
import { patchedBuild } from '../servers/patched-build.js';
import { expectSound } from '../stock/fixture.js';
import { unique, useSite } from './site.js';

describe.runIf(serverKinds.includes('postgres'))("plans on a caller's connection", () => {
  const site = useSite('postgres');

  async function caller(url = site.url) {
    const client = await connectSql(url);
    onTestFinished(client.close);
    const X = await site.item(1000);
    /** Commits an order and its deduction. `first` runs in between. */
    async function order(first?: string): Promise<string> {
      const id = unique();
      await client.query(`BEGIN; INSERT INTO orders VALUES ('${id}'); ${first ?? ''}`);
      expect(await site.shopIn(client.driver).take(id, { [X]: 1 })).toMatchObject(DONE);
      await client.query('COMMIT');
      expect(await site.hasOrder(id)).toBe(true);
      return id;
    }
    const prepared = async () => (await client.query('SELECT name FROM pg_prepared_statements')).length;
    return { client, X, order, prepared };
  }

  test('they are kept, and do not pile up', async () => {
    const { order, prepared } = await caller();
    for (let times = 0; times < 3; times++) await order();
    expect(await prepared()).toBeGreaterThan(5);
    for (let times = 0; times < 50; times++) await order();
    expect(await prepared()).toBeLessThan(20);
  });

  test.runIf(canRun('the pooler', pgbouncerProgram))('none is left behind a pooler', async () => {
    const pooler = await startPgBouncer({ poolSize: 1 });
    onTestFinished(() => pooler.kill());
    const { order, prepared } = await caller(pooler.through(site.url));
    for (let times = 0; times < 5; times++) await order();
    expect(await prepared()).toBe(0);
  });

  test.each(['between transactions', 'in one'])('the application may drop them %s', async (when) => {
    const { client, X, order } = await caller();
    for (let times = 0; times < 3; times++) await order();
    for (let times = 0; times < 3; times++) {
      if (when !== 'in one') await client.query('DISCARD ALL');
      await order(when === 'in one' ? 'DEALLOCATE ALL' : undefined);
    }
    expect(await site.shop.available(X)).toBe(994);
  });

  test('two copies of lastunit share a connection', async () => {
    const { openStock } = await import(`${patchedBuild([], import.meta.url)}/dist/index.js`);
    const other = await openStock({ url: site.url });
    onTestFinished(() => other.close());
    const { client, X, order } = await caller();
    for (let times = 0; times < 4; times++) {
      const id = await order();
      await client.query('BEGIN');
      expect(await other.within(client.driver).cancel({ id })).toMatchObject(DONE);
      await client.query('COMMIT');
    }
    expect(await site.shop.available(X)).toBe(1000);
    await expectSound(site.stock);
  });

  test('one that scans a small table is made again, and does not scan it when it is large', async () => {
    const { client, X, order } = await caller();
    await site.sql.query('ALTER TABLE lastunit_deductions SET (autovacuum_enabled = off); ANALYZE lastunit_deductions');
    async function scansOfAnOrder(): Promise<number> {
      const count = "SELECT pg_stat_get_xact_numscans('lastunit_deductions'::regclass)::int AS scans";
      const [before] = await client.query('BEGIN').then(() => client.query(count));
      await site.shopIn(client.driver).take(unique(), { [X]: 1 });
      const [after] = await client.query(count);
      await client.query('COMMIT');
      return after.scans - before.scans;
    }
    for (let times = 0; times < 10; times++) await order();
    expect(await scansOfAnOrder()).toBe(1);
    await site.sql.query(`INSERT INTO lastunit_deductions (id, created_ms, state, taken_lines)
      SELECT 'old' || n, 0, 'cancelled', '[]' FROM generate_series(1, 20000) n`);
    await sleep(1100);
    expect(await scansOfAnOrder()).toBe(0);
  });
});
