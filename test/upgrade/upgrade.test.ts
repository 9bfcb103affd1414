import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DONE } from '../behaviour/shop.js';
import { canRun, databaseKinds, pgbouncerProgram, releaseBuild, runSql, startPgBouncer } from '../servers/index.js';
import { ending, expectSound, freshUrl, open } from '../stock/fixture.js';
import {
  answersOf,
  changedCount,
  expectListed,
  killUpgradeAt,
  manyRows,
  node,
  openRelease,
  quiet,
  schemaOf,
  writeHistory,
} from './fixture.js';

beforeAll(() => releaseBuild(), 300_000);

/** The deductions of `writeHistory` that were confirmed, cancelled or returned, and those of `manyRows`. */
const [CHANGED, MANY] = [4, 450];

const LEDGER_BACKFILL = 'last changes, from the ledger';

describe.each(databaseKinds)("upgrading the last release's database on %s", (kind) => {
  test('it gives the same answers, goes on selling, and has the schema of a new database', async () => {
    const url = await freshUrl(kind);
    const answers = await writeHistory(url);
    const refusal = { code: 'schema_mismatch', message: expect.stringMatching(/version 1.*needs 2.*lastunit migrate/) };
    expect(await ending(open(url, { migrate: false }))).toMatchObject(refusal);

    const { stdout, stderr } = await node('dist/cli/main.js', 'migrate', '--db', url, '--json');
    expect(JSON.parse(stdout)).toEqual({ ok: true });
    expect(stderr).toMatch(/Changing lastunit_items.*from returns: 2 of 2 rows/s);
    const { stock, shop } = await open(url, { migrate: false });
    expect(await answersOf(shop)).toMatchObject(answers);
    expect(await changedCount(url)).toBe(CHANGED);
    await expectListed(stock);

    // A backorder takes `available` below 0, which format 1's CHECK forbade.
    await stock.configure({ id: 'backorders', lines: [{ sku: 'X', floor: -100 }] });
    expect(await shop.take('owed', { X: 60 }, { shipLater: true })).toMatchObject(DONE);
    expect(await shop.cancel({ id: 'open' })).toMatchObject(DONE);
    await expect(runSql(url, 'UPDATE lastunit_items SET held = -1')).rejects.toThrow(/lastunit_items_levels/);
    await expectSound(stock);
    expect(await schemaOf(url)).toEqual(await schemaOf((await open(await freshUrl(kind))).url));
  });

  test('killed between two tables and between two pages, it keeps both versions out, and goes on where it stopped', async () => {
    const url = await freshUrl(kind);
    const answers = await writeHistory(url, manyRows);
    for (const stage of ['lastunit_deductions', LEDGER_BACKFILL]) await killUpgradeAt(url, stage);
    expect(Number((await runSql(url, 'SELECT rows_done FROM lastunit_backfills'))[0].rows_done)).toBe(1000);
    expect(await ending(open(url, { migrate: false }))).toMatchObject({ code: 'schema_mismatch' });
    expect((await ending(openRelease(url))).message).toContain('Upgrade lastunit');

    const reports: any[] = [];
    const { stock, shop } = await open(url, { logger: { ...quiet, info: (fields) => reports.push(fields) } });
    const resumed = reports.find(({ backfill }) => backfill === LEDGER_BACKFILL);
    expect(resumed.done).toBe(resumed.total);
    expect(await answersOf(shop)).toMatchObject(answers);
    expect(await changedCount(url)).toBe(CHANGED + MANY);
    await expectSound(stock);
  });

  test('several engines upgrade at once, from a creation that stopped half-way and left damaged rows', async () => {
    const url = await freshUrl(kind);
    const answers = await writeHistory(url, manyRows);
    await runSql(
      url,
      'DELETE FROM lastunit_migrations',
      'DROP TABLE lastunit_heartbeat',
      `INSERT INTO lastunit_items VALUES ('ghost', '', 0, 0, 0, 0, 0, NULL)`,
      `INSERT INTO lastunit_deductions VALUES ('ghost', NULL, -1, NULL, '', '[]')`,
      `INSERT INTO lastunit_deductions VALUES ('garbled', NULL, 1, NULL, 'confirmed', 'not JSON')`,
      `INSERT INTO lastunit_returns VALUES ('ghost', 'r', 0, -1, '[]')`,
      `INSERT INTO lastunit_owners VALUES ('ghost', 'o', -1)`,
      `INSERT INTO lastunit_changes VALUES ('adjust', 'ghost', '', NULL, -1)`,
      `INSERT INTO lastunit_movements VALUES ('ghost', '', 1, 0, 0, 0, 0, 0, 'not JSON')`,
    );
    const engines = await Promise.all([open(url), open(url), open(url)]);
    await expectListed(engines[0].stock);
    expect((await engines[1].stock.listDeductions({ limit: 1000 })).items).toHaveLength(7 + MANY);
    expect(await answersOf(engines[0].shop)).toMatchObject(answers);
    expect(await changedCount(url)).toBe(CHANGED + MANY);
  });

  test('orders of very many lines are read in smaller pages, and none is left out', async () => {
    const url = await freshUrl(kind);
    const cart = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`${n}@${'far'.repeat(40)}`, 1]));
    const ids = Array.from({ length: 9 }, (_, n) => `wholesale-${n}`);
    const old = await openRelease(url);
    await old.shop.fill(Object.fromEntries(Object.keys(cart).map((item) => [item, ids.length])));
    await Promise.all(ids.map((id) => old.shop.take(id, cart)));
    await old.stock.close();

    const reports: any[] = [];
    const { stock } = await open(url, { logger: { ...quiet, info: (fields) => reports.push(fields) } });
    expect(reports.find(({ backfill }) => backfill === 'the index of deductions').done).toBeLessThan(ids.length);
    expect((await stock.listDeductions()).items.map(({ id }) => id)).toEqual(ids);
  });

  test('a creation that made only the first table is finished', async () => {
    const url = await freshUrl(kind);
    await (await openRelease(url)).stock.close();
    const later = ['movements', 'deductions', 'returns', 'changes', 'owners', 'holds', 'journal', 'heartbeat'];
    await runSql(url, 'DELETE FROM lastunit_migrations', ...later.map((table) => `DROP TABLE lastunit_${table}`));
    await open(url);
    expect(await schemaOf(url)).toEqual(await schemaOf((await open(await freshUrl(kind))).url));
  });
});

if (databaseKinds.includes('sqlite')) {
  test("on SQLite, the application's own rows, views and indexes outlive the rebuilding of the items", async () => {
    const url = await freshUrl('sqlite');
    await writeHistory(url);
    await runSql(
      url,
      'CREATE TABLE labels (sku, location, FOREIGN KEY (sku, location) REFERENCES lastunit_items ON DELETE CASCADE)',
      `INSERT INTO labels VALUES ('X', '')`,
      'CREATE VIEW labelled AS SELECT sku FROM labels JOIN lastunit_items USING (sku, location)',
      'CREATE INDEX by_available ON lastunit_items (available)',
    );
    await open(url);
    expect(await runSql(url, 'SELECT * FROM labelled')).toEqual([{ sku: 'X' }]);
    expect(await runSql(url, `SELECT 1 FROM sqlite_schema WHERE name = 'by_available'`)).toHaveLength(1);
  });
}

if (databaseKinds.includes('postgres') && canRun('the upgrade through a pooler', pgbouncerProgram)) {
  test('two engines upgrade at once through a pooler in transaction mode', async () => {
    const pooler = await startPgBouncer({ poolSize: 4 });
    onTestFinished(() => pooler.kill());
    const url = await freshUrl('postgres');
    const answers = await writeHistory(url, manyRows);
    const [{ stock, shop }] = await Promise.all([open(pooler.through(url)), open(pooler.through(url))]);
    expect(await answersOf(shop)).toMatchObject(answers);
    expect(await changedCount(url)).toBe(CHANGED + MANY);
    await expectSound(stock);
  });
}
