import { openStock } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lines } from '../behaviour/shop.js';
import { databaseKinds, runSql, startDatabase } from '../servers/index.js';
import { stocked } from '../stock/fixture.js';

describe.each(databaseKinds)('an audit on %s', (kind) => {
  test('reads each deduction once across pages, long or short, and names a damaged one among them', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 1e6, '"杯,\\': 1e6 });
    // A page has 2,000 deductions, and the next begins after an id that needs escaping.
    const long = Object.fromEntries([...'abc'].map((key) => [key, '"'.repeat(400)]));
    const sale = (n: number) => ({
      type: 'deduct',
      id: `${1000 + n} "单,\\`,
      lines: lines({ X: 1, '"杯,\\': 2 }),
      ...(n < 2000 ? { metadata: long } : [{}, { owner: 'null' }, { owner: '安\\u0041"', holdSeconds: 3600 }][n % 3]),
    });
    await shop.batch({ commands: Array.from({ length: 2000 }, (_, n) => sale(n)) });
    await shop.batch({ commands: Array.from({ length: 2000 }, (_, n) => sale(2000 + n)) });
    expect(await stock.audit()).toMatchObject({ ok: true, deductions: 4000 });
    await shop.take('last', { X: 1 });
    expect(await stock.audit()).toMatchObject({ ok: true, deductions: 4001 });

    // Joined with its neighbours, this would still be JSON.
    await runSql(url, `UPDATE lastunit_deductions SET taken_lines = '[],[]' WHERE id LIKE '3500 %'`);
    const { deductions, problems } = await stock.audit();
    expect([deductions, problems[0]]).toEqual([4001, expect.stringMatching(/3500 .* cannot be read/)]);
    expect(problems.filter((problem) => !/3500 |owner "null"|owner "安|held, against/.test(problem))).toEqual([]);
  });
});

test.runIf(databaseKinds.includes('mariadb'))(
  'an audit goes past a row too long for MariaDB to write as one text',
  async () => {
    const server = await startDatabase('mariadb');
    onTestFinished(() => server.stop());
    const { url } = await server.createDatabase();
    const seller = await openStock({ url });
    const skus = Array.from({ length: 400 }, (_, n) => `${n}`.padEnd(100, 'x'));
    await seller.count({ id: 'opening', lines: skus.map((sku) => ({ sku, onHand: 5000 })) });
    // The long one ends the first page.
    await Promise.all(
      Array.from({ length: 2001 }, (_, n) =>
        seller.deduct({
          id: `${1000 + n}`,
          lines: skus.slice(0, n === 1999 ? 400 : 1).map((sku) => ({ sku, quantity: 1 })),
        }),
      ),
    );
    await seller.events({ limit: 1 });
    await seller.close();

    await runSql(url, 'SET GLOBAL max_allowed_packet = 32768');
    const stock = await openStock({ url });
    onTestFinished(() => stock.close());
    expect(await stock.audit()).toMatchObject({ ok: true, deductions: 2001 });
  },
);

test.each(databaseKinds.filter((kind) => kind === 'mariadb' || kind === 'mysql'))(
  'an audit on %s ends, although a page ends with an id that is not UTF-8',
  async (kind) => {
    const { url, stock, shop } = await stocked(kind, { X: 5000 });
    await Promise.all(
      Array.from({ length: 2100 }, (_, n) => shop.take(`${n < 2000 ? 'oa' : 'p'}${1000 + n}`, { X: 1 })),
    );
    await runSql(url, "UPDATE lastunit_deductions SET id = X'6FFF' WHERE id = 'oa2999'");
    expect(await stock.audit()).toMatchObject({
      ok: false,
      problems: expect.arrayContaining([expect.stringContaining('"oa2999"')]),
    });
  },
);
