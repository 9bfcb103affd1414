import { expect, test } from 'vitest';
import { endOf } from '../../dist/sync/source/mysql/offsets.js';

const GIB = 2 ** 30;

test('offsets go on rising through a transaction that takes its file past 4 and 8 GiB', () => {
  const ends = [GIB, 3 * GIB, 4 * GIB + 5, 4 * GIB + 90, 7 * GIB, 8 * GIB + 1];
  let last = 900;
  const found = ends.map((end) => {
    last = endOf(end % 2 ** 32, last, true);
    return last;
  });
  expect(found).toEqual(ends);
});

test('a transaction that commits with a long one comes after it', () => {
  expect(endOf(500, 4 * GIB + 400, false)).toBe(4 * GIB + 500);
});

test('between transactions, a lower offset is taken as it is', () => {
  expect(endOf(256, 9000, false)).toBe(256);
});
