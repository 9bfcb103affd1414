import { describe, expect, test } from 'vitest';
import { databaseKinds } from '../servers/index.js';
import { expectSound, freshUrl, open } from '../stock/fixture.js';

const LARGE = Number.MAX_SAFE_INTEGER - 200;

describe.each(databaseKinds)('the rows of one statement on %s', (kind) => {
  // SQLite is given a cell once where a statement's rows all share it.
  test.each([0, 31, 63, 64, 99])('keep their own cells where only row %i differs', async (odd) => {
    const { stock } = await open(await freshUrl(kind));
    const lines = Array.from({ length: 100 }, (_, n) => ({
      sku: String(n).padStart(3, '0'),
      location: n === odd ? '1' : '1.0',
      delta: n === odd ? LARGE + 1 : LARGE,
    }));
    await stock.adjust({ id: 'new', lines });
    await stock.adjust({ id: 'again', lines: lines.map((line, n) => ({ ...line, delta: n === odd ? 7 : 1 })) });

    const { items } = await stock.list({ limit: 100 });
    expect(items).toMatchObject(
      lines.map(({ sku, location, delta }, n) => ({ sku, location, available: delta + (n === odd ? 7 : 1) })),
    );
    await expectSound(stock);
  });
});
