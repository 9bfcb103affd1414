import { expect, test } from 'vitest';
import { decide } from '../../src/rules/decide.js';
import { emptySearch, mayYieldToExpiry } from '../../src/rules/overdue.js';
import { parseCommand } from '../../src/rules/parse.js';
import { UnitOfWork } from '../../src/rules/unit-of-work.js';

test('a shortage waits for an overdue hold that a later command of its batch releases', () => {
  const lines = [{ sku: 'mug', quantity: 1 }];
  const unit = new UnitOfWork(0);
  decide(unit, parseCommand('adjust', { id: 'in', lines: [{ sku: 'mug', delta: 1 }] }));
  decide(unit, parseCommand('deduct', { id: 'hold', lines, holdSeconds: 1 }));
  Object.assign(unit, { nowMs: 1000 });
  const order = parseCommand('deduct', { id: 'order', lines });
  const refusal = decide(unit, order);
  decide(unit, { type: 'expire', deductionId: 'hold' });
  expect(mayYieldToExpiry(unit, order, refusal, emptySearch())).toBe(true);
});
