import { expect } from 'vitest';
import { DONE, lines } from '../../shop.js';
import type { Check } from '../../stage.js';

const cart = lines({ X: 1 });
const names = (count: number): string[] => Array.from({ length: count }, (_, n) => `n${n}`);
const pairs = (count: number): object => Object.fromEntries(names(count).map((name) => [name, '']));

/** The call, its fields, and the start of the field that the error must name. */
const INVALID: [call: string, fields: object, field: string][] = [
  ['deduct', { lines: cart, split: 'never' }, 'split'],
  ['deduct', { lines: cart, from: ['a'], split: 'sometimes' }, 'split'],
  ['deduct', { lines: cart, from: [] }, 'from'],
  ['deduct', { lines: cart, from: ['a', 'a'] }, 'from'],
  ['deduct', { lines: cart, from: 'a' }, 'from'],
  ['deduct', { lines: cart, shipLater: 'yes' }, 'shipLater'],
  ['deduct', { lines: cart, metadata: { n: 1 } }, 'metadata'],
  ['deduct', { lines: cart, metadata: ['a'] }, 'metadata'],
  ['deduct', { lines: cart, metadata: pairs(21) }, 'metadata'],
  ['deduct', { lines: cart, metadata: { a: 'é'.repeat(1024) } }, 'metadata'],
  ['deduct', { lines: cart, metadata: { a: '\0' } }, 'metadata'],
  ['amend', { deductionId: 'o' }, 'lines'],
  ['amend', { deductionId: 'o', lines: [] }, 'lines'],
  ['amend', { deductionId: 'o', lines: lines({ X: 0 }) }, 'lines[0].quantity'],
  ['amend', { deductionId: 'o', lines: [{ sku: 'X', quantity: 2, ownerLimit: 5 }] }, 'lines'],
  ['amend', { deductionId: 'o', lines: cart, ifRevision: 0 }, 'ifRevision'],
  ['ship', { deductionId: 'o', lines: [] }, 'lines'],
  ['giveBack', { deductionId: 'o', lines: cart, to: 'a', restock: false }, 'to'],
  ['configure', { lines: [{ sku: 'X', floor: 0.5 }] }, 'lines[0].floor'],
  ['configure', { lines: [{ sku: 'X', floor: null }] }, 'lines[0].floor'],
  ['configure', { lines: [{ sku: 'X', lowAt: -1 }] }, 'lines[0].lowAt'],
  ['configure', { lines: [{ sku: 'X' }, { sku: 'X' }] }, 'lines[1].sku'],
];

export function orderInput(check: Check): void {
  check('a request that cannot be meant names its field, and changes nothing', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.hold('o', { X: 1 });
    for (const [call, fields, field] of INVALID) {
      const error = await shop[call]({ id: 'bad', ...fields }).catch((thrown: unknown) => thrown);
      const named = [error.code, error.field?.slice(0, field.length)];
      expect.soft(named, JSON.stringify(fields).slice(0, 99)).toEqual(['invalid_request', field]);
    }
    await expect(shop.check({ lines: cart, split: 'avoid' })).rejects.toMatchObject({ field: 'split' });
    await expect(shop.take('bad', { X: 1 }, { from: names(51) })).rejects.toMatchObject({ field: 'from' });
    expect(await shop.item('X')).toMatchObject({ available: 4, version: 2 });
  });

  check('50 locations, 20 pairs of metadata and 2 KiB of it are accepted', async ({ shop }) => {
    await shop.fill({ 'X@n49': 3 });
    for (const [n, metadata] of [pairs(20), { a: 'x'.repeat(2047) }].entries()) {
      expect(await shop.take(`o${n}`, { X: 1 }, { from: names(50), metadata })).toMatchObject({
        ...DONE,
        deduction: { metadata },
      });
    }
  });
}
