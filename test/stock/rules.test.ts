import { expect, test } from 'vitest';
import { parseCommand } from '../../dist/rules/commands.js';
import { decide } from '../../dist/rules/decide.js';
import { Book } from '../../dist/rules/unit-of-work.js';
import { lines, outcome } from '../behaviour/shop.js';

const run = (book: Book, type: any, request: object) => outcome(decide(book, parseCommand(type, request)));

/** Three units of X, of which the hold `o` has two from time 0 until 60,000, as read at `nowMs`. */
function bookAt(nowMs: number): Book {
  const [past, present] = [new Book(0), new Book(nowMs)];
  run(past, 'adjust', { id: 'a', lines: lines({ X: 3 }, 'delta') });
  run(past, 'deduct', { id: 'o', lines: lines({ X: 2 }), holdSeconds: 60 });
  for (const [key, item] of past.items) present.items.set(key, item);
  for (const [key, deduction] of past.deductions) present.deductions.set(key, deduction);
  return present;
}

test('a confirm succeeds until the last millisecond before expiresAt, and not at it', () => {
  expect([59_999, 60_000].map((nowMs) => run(bookAt(nowMs), 'confirm', { id: 'o' }))).toEqual(['done', 'expired']);
});

test('a late confirm releases the hold that it finds overdue', () => {
  const book = bookAt(60_000);
  run(book, 'confirm', { id: 'o' });
  expect(book.movements).toMatchObject([{ kind: 'expire', availableAfter: 3, heldAfter: 0 }]);
});

test('where several refusals apply, the first in the documented order wins, and the book is untouched', () => {
  const book = bookAt(0);
  const before = structuredClone(book);
  const [short, limited, unknown] = [
    { sku: 'X', quantity: 9 },
    { sku: 'X', quantity: 9, ownerLimit: 1 },
    { sku: 'Z', quantity: 1 },
  ];
  expect([
    run(book, 'deduct', { id: 'o', owner: 'p', lines: [limited, unknown] }),
    run(book, 'deduct', { id: 'new', owner: 'p', lines: [limited, unknown] }),
    run(book, 'deduct', { id: 'new', owner: 'p', lines: [limited] }),
    run(book, 'deduct', { id: 'new', owner: 'p', lines: [short] }),
  ]).toEqual(['id_reused', 'unknown_sku', 'owner_limit', 'insufficient_stock']);
  expect(structuredClone(book)).toEqual(before);
});
