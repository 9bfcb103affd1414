import { expect, test } from 'vitest';
import { decide } from '../../dist/rules/decide.js';
import { parseCommand } from '../../dist/rules/parse.js';
import { UnitOfWork } from '../../dist/rules/unit-of-work.js';
import { lines, outcome } from '../behaviour/shop.js';

const run = (unit: UnitOfWork, type: any, request: object) => outcome(decide(unit, parseCommand(type, request)));

/** Three units of X, of which the hold `o` has two from time 0 until 60,000, as read at `nowMs`. */
function unitAt(nowMs: number): UnitOfWork {
  const [past, present] = [new UnitOfWork(0), new UnitOfWork(nowMs)];
  run(past, 'adjust', { id: 'a', lines: lines({ X: 3 }, 'delta') });
  run(past, 'deduct', { id: 'o', lines: lines({ X: 2 }), holdSeconds: 60 });
  for (const [key, item] of past.items) present.items.set(key, item);
  for (const [key, deduction] of past.deductions) present.deductions.set(key, deduction);
  return present;
}

test('a confirm succeeds until the last millisecond before expiresAt, and not at it', () => {
  expect([59_999, 60_000].map((nowMs) => run(unitAt(nowMs), 'confirm', { id: 'o' }))).toEqual(['done', 'expired']);
});

test('a late confirm releases the hold that it finds overdue', () => {
  const unit = unitAt(60_000);
  run(unit, 'confirm', { id: 'o' });
  expect(unit.movements).toMatchObject([{ kind: 'expire', availableAfter: 3, heldAfter: 0 }]);
});

test('where several refusals apply, the first in the documented order wins, and nothing changes', () => {
  const unit = unitAt(0);
  const before = structuredClone(unit);
  const [short, limited, unknown] = [
    { sku: 'X', quantity: 9 },
    { sku: 'X', quantity: 9, ownerLimit: 1 },
    { sku: 'Z', quantity: 1 },
  ];
  expect([
    run(unit, 'deduct', { id: 'o', owner: 'p', lines: [limited, unknown] }),
    run(unit, 'deduct', { id: 'new', owner: 'p', lines: [limited, unknown] }),
    run(unit, 'deduct', { id: 'new', owner: 'p', lines: [limited] }),
    run(unit, 'deduct', { id: 'new', owner: 'p', lines: [short] }),
  ]).toEqual(['id_reused', 'unknown_sku', 'owner_limit', 'insufficient_stock']);
  expect(structuredClone(unit)).toEqual(before);
});
