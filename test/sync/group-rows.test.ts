import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GroupRows } from '../../dist/sync/apply/group-rows.js';
import { planOf } from '../../dist/sync/plan.js';

const plan = planOf({
  target: { url: 'sqlite:unused', table: 't', key: 'id' },
  tables: { a: { key: ['major', 'minor'], groupBy: 'g' }, b: { key: ['major', 'minor'], groupBy: 'g' } },
  derive: () => ({}),
});
const tables = [...plan.tables.values()];

test('after any changes, each table gives its own rows in key order, whatever derive did to the last array', () => {
  const change = fc.record({ table: fc.nat(1), major: fc.nat(11), minor: fc.nat(2), stays: fc.boolean() });
  fc.assert(
    fc.property(fc.array(fc.array(change, { maxLength: 50, size: 'max' }), { minLength: 2 }), (batches) => {
      const rows = new GroupRows();
      const model = tables.map((): object[] => []);
      for (const batch of batches) {
        for (const { table, major, minor, stays } of batch) {
          const row = { major, minor: Buffer.of(minor), from: batches.indexOf(batch) };
          rows.set(`${tables[table].idPrefix}${major}/${minor}`, stays ? row : undefined);
          if (stays) model[table][major * 3 + minor] = row;
          else delete model[table][major * 3 + minor];
        }
        for (const [index, table] of tables.entries()) {
          expect(rows.of(table).splice(0)).toEqual(model[index].filter(Boolean));
        }
      }
    }),
  );
});
