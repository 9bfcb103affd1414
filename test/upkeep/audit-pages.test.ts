import { describe, expect, test } from 'vitest';
import { lines } from '../behaviour/shop.js';
import { databaseKinds, runSql } from '../servers/index.js';
import { stocked } from '../stock/fixture.js';

describe.each(databaseKinds)('an audit on %s', (kind) => {
  test('reads each deduction once across pages, long or short, and names a damaged one among them', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 1e6, '"杯,\\': 1e6 });
    // A page has 2,000 deductions. The first page is longer than what MySQL joins into one text.
    const long = Object.fromEntries([...'abc'].map((key) => [key, '"'.repeat(400)]));
    const sale = (n: number) => ({
      type: 'deduct',
      id: `${1000 + n} "单,\\`,
      lines: lines({ X: 1, '"杯,\\': 2 }),
      ...(n < 2000 ? { metadata: long } : [{}, { owner: 'null' }, { owner: '安', holdSeconds: 3600 }][n % 3]),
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
    expect(problems.filter((problem) => !/3500 |owner "null"|owner "安"|held, against/.test(problem))).toEqual([]);
  });
});
