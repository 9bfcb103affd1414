import { describe, expect, test } from 'vitest';
import { lines } from '../behaviour/shop.js';
import { databaseKinds, runSql } from '../servers/index.js';
import { stocked } from './fixture.js';

const ODD = `Ünï "q" \\ 😀`;
const TEXTS = /sku|location|kind|ref|deduction_id|state|owner/;

/** Drivers differ in how they give bytes and large integers. */
async function read(url: string, statement: string) {
  const plain = ([column, cell]: [string, unknown]) => [
    column,
    cell === null ? null : (TEXTS.test(column) ? String : Number)(cell),
  ];
  return (await runSql(url, statement)).map((row) => Object.fromEntries(Object.entries(row).map(plain)));
}

describe.each(databaseKinds)('the views for reports on %s', (kind) => {
  test('say what history and getDeduction say', async () => {
    const items = ['X', `${ODD}@north`, 'null'];
    const { url, stock, shop } = await stocked(kind, { X: 9_000_000_000, [items[1]]: 50, null: 5 });
    // One batch packs many movements into a row.
    const sales = Array.from({ length: 20 }, (_, n) => ({ type: 'deduct', id: `${n}`, lines: lines({ X: n + 1 }) }));
    await shop.batch({ commands: sales });
    await shop.hold('null', { X: 3, null: 2 });
    await shop.deduct({ id: ODD, owner: 'buyer', shipLater: true, lines: lines({ [items[1]]: 5, X: 1 }) });
    await stock.amend({ deductionId: ODD, id: 'more', lines: lines({ [items[1]]: 7, X: 1 }) });
    await stock.ship({ deductionId: ODD, id: 'parcel', lines: lines({ [items[1]]: 3 }) });
    await shop.give(ODD, 'back', { [items[1]]: 1 });
    await shop.cancel({ id: '0' });
    await shop.cancel({ id: 'unseen' });

    const history = (await Promise.all(items.map(shop.ledger))).flat();
    expect(new Set(history.map(({ kind }) => kind)).size).toBe(7);
    const movements = await read(url, 'SELECT * FROM lastunit_ledger');
    expect(movements).toHaveLength(history.length);
    for (const { sku, location, version, kind, ref, deductionId, at, before, after } of history) {
      expect(movements).toContainEqual({
        ...{ sku, location, version, kind, ref, deduction_id: deductionId, at_ms: Date.parse(at) },
        ...{ available_change: after.available - before.available, held_change: after.held - before.held },
        ...{ available_after: after.available, held_after: after.held },
      });
    }

    const deductions = (await stock.listDeductions()).items;
    const expected = deductions.flatMap(({ id, state, owner, createdAt, expiresAt, lines }) =>
      lines.map(({ sku, location, quantity, returned, held, shipped }, index) => ({
        ...{ deduction_id: id, state, owner, line: index + 1, sku, location, quantity, returned, held, shipped },
        ...{ created_ms: Date.parse(createdAt), expires_ms: expiresAt && Date.parse(expiresAt) },
      })),
    );
    const found = await read(url, 'SELECT * FROM lastunit_deduction_lines');
    expect(found).toHaveLength(24);
    expect(found).toEqual(expect.arrayContaining(expected));
    const joined = `SELECT COUNT(*) AS n FROM lastunit_deduction_lines JOIN lastunit_items USING (sku, location) WHERE sku = 'X'`;
    expect(await read(url, joined)).toEqual([{ n: 22 }]);
  });
});
