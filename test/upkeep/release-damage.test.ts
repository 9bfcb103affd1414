import { describe, expect, test } from 'vitest';
import { DONE, lines, outcome } from '../behaviour/shop.js';
import { databaseKinds } from '../servers/index.js';
import { ending, expectSound, freshUrl, open } from '../stock/fixture.js';
import { boundary } from './boundary.js';
import { damageWithRelease, START } from './release-damage.js';

describe.each(databaseKinds)('a database on %s that release 394b163 damaged', (kind) => {
  test('answers at once, is repaired while sales go on, and then has what its deductions leave', {
    timeout: 300_000,
  }, async () => {
    const url = await freshUrl(kind);
    const cases = await damageWithRelease(url);
    const { stock, shop } = await open(url);
    const [, leftOver] =
      /lastunit_deductions \["(.+)"\] is a placeholder/.exec((await stock.audit()).problems.join('\n')) ?? [];
    expect(await ending(shop.confirm({ id: leftOver }))).toMatchObject({ code: 'corrupt' });

    const skus = cases.flatMap(({ name }) => [`${name}-a`, `${name}-b`]);
    const sellEach = async (round: string) => {
      const commands = skus.map((sku) => ({
        type: 'deduct',
        id: `${round}-${sku}`,
        lines: lines({ [sku]: 1 }),
        owner: 'ann',
      }));
      return (await shop.batch({ commands })).results.map(outcome);
    };
    const before = await sellEach('before');
    // On SQLite the release wrote a command's rows with no pause between them, so it left only placeholders.
    expect(new Set(before)).toEqual(new Set(kind === 'sqlite' ? ['done'] : ['done', 'corrupt']));

    await shop.fill({ busy: 1e6 });
    let [selling, sold] = [true, 0];
    const sales = (async () => {
      while (selling) expect(await shop.take(`busy-${sold++}`, { busy: 1 }, { owner: 'ann' })).toMatchObject(DONE);
    })();
    const report = await stock.audit({ repair: true }).finally(() => (selling = false));
    await sales;
    expect(report).toMatchObject({ ok: true, problems: [] });
    expect(await shop.available('busy')).toBe(1e6 - sold);
    const told = report.changed.join('\n');
    for (const [index, sku] of skus.entries()) if (before[index] === 'corrupt') expect(told).toContain(`"${sku}"`);
    expect(told).not.toContain('busy');

    // The callers send their commands again, as they do after an error.
    const repeats = await shop.batch({ commands: cases.map(({ method, request }) => ({ type: method, ...request })) });
    expect(repeats.results.filter(({ ok }: any) => !ok)).toEqual([]);
    expect(new Set(await sellEach('after'))).toEqual(new Set(['done']));

    const expected = new Map(skus.map((sku) => [sku, { sku, available: START, held: 0 }]));
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page = await stock.listDeductions({ cursor, limit: 1000 });
      for (const { state, lines } of page.items) {
        for (const { sku, quantity, returned, held } of state === 'cancelled' ? [] : lines) {
          const item = expected.get(sku);
          if (item) Object.assign(item, { available: item.available - quantity + returned, held: item.held + held });
        }
      }
      cursor = page.next;
    }
    expect(await stock.getMany({ items: skus.map((sku) => ({ sku })) })).toMatchObject([...expected.values()]);
    await expectSound(stock);
    expect(await stock.audit({ repair: true })).toMatchObject({ ok: true, changed: [], toCheck: [] });

    // The broken stretches of the ledgers lie behind the repair, so they can be pruned.
    await stock.prune({ before: await boundary() });
    expect(await stock.audit()).toMatchObject({ ok: true, movements: 0 });
    expect(await stock.getMany({ items: skus.map((sku) => ({ sku })) })).toMatchObject([...expected.values()]);
  });
});
