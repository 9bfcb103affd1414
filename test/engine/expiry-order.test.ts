import { expect, test } from 'vitest';
import { parseCommand } from '../../src/rules/commands.js';
import { decide, emptySearch, mayYieldToExpiry } from '../../src/rules/decide.js';
import { Book } from '../../src/rules/unit-of-work.js';

test('a shortage waits for an overdue hold that a later command of its batch releases', () => {
  const lines = [{ sku: 'mug', quantity: 1 }];
  const book = new Book(0);
  decide(book, parseCommand('adjust', { id: 'in', lines: [{ sku: 'mug', delta: 1 }] }));
  decide(book, parseCommand('deduct', { id: 'hold', lines, holdSeconds: 1 }));
  Object.assign(book, { nowMs: 1000 });
  const order = parseCommand('deduct', { id: 'order', lines });
  const refusal = decide(book, order);
  decide(book, { type: 'expire', deductionId: 'hold' });
  expect(mayYieldToExpiry(book, order, refusal, emptySearch())).toBe(true);
});
