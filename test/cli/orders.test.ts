import { expect, test } from 'vitest';
import { stockWith } from '../files/stocks.js';
import { commandsOn } from './run.js';

async function shop(levels: Record<string, number>) {
  const opened = await stockWith('sqlite', levels);
  return { ...opened, ...commandsOn(opened.url) };
}

const mugs = (quantity: number) => [{ sku: 'mug', quantity }];

test('an order is allocated, changed, shipped and returned, and its story can be read', async () => {
  const { json, text, stock } = await shop({});
  const lines = [
    { sku: 'mug', location: 'north', delta: 2 },
    { sku: 'mug', location: 'south', delta: 5 },
  ];
  await stock.adjust({ id: 'delivery', lines });
  expect((await text('check mug 3 --from north,south --split avoid')).stdout).toBe(
    'It fits, and would take:\n  3 x "mug" at "south"\n',
  );
  await json('deduct mug 1 --id o --from north,south --ship-later --hold-seconds 60 --metadata url=/?a=b');
  await stock.deduct({ id: 'other', lines: mugs(1), from: ['north'] });
  await stock.cancel({ id: 'other' });
  expect(await json('amend o mug 3 --id a --if-revision 1 --hold-seconds 600')).toMatchObject({ status: 0 });
  await stock.confirm({ id: 'o' });
  await json('ship o mug 2 --id s');
  await json('return o mug 1 --id r --to outlet');
  expect((await text('deduction o')).stdout.replace(/\d{4}-\S+Z/g, 'T').split('\n')).toEqual([
    'Deduction "o": confirmed, ships later, revision 2, created T',
    '  2 x "mug" at "north", numbers 1 and 3, 2 shipped, 1 returned',
    '  1 x "mug" at "south", number 1, 1 to ship',
    '  "url" = "/?a=b"',
    'Amendment "a": revision 2, held until T, created T',
    '  +1 x "mug" at "north"',
    '  +1 x "mug" at "south"',
    'Shipment "s": created T',
    '  2 x "mug" at "north"',
    'Return "r": restocked at "outlet", created T',
    '  1 x "mug" at "north"',
    '',
  ]);
  expect(await json('ship o')).toMatchObject({ status: 0 });
  expect((await text('total mug --locations south,outlet')).stdout).toMatch(
    /^"mug" in all: 5 available, 0 held, 5 on hand, 5 for sale\n {2}"mug" at "outlet": 1 /,
  );
});

test('configure sets floors and low marks, and --allow-short records what is owed', async () => {
  const { json, text, stock } = await shop({ mug: 10 });
  expect((await text('configure mug cup --floor -5 --low-at 3')).stdout).toContain(
    '"mug": 10 available, 0 held, 10 on hand, floor -5, 10 for sale, low at 3, version 2',
  );
  await json('configure cup --low-at none');
  expect(await stock.get({ sku: 'cup' })).toMatchObject({ floor: -5, lowAt: null });
  await stock.deduct({ id: 'o', lines: mugs(6), shipLater: true });
  expect((await text('count mug 4 --allow-short')).stdout).toContain('-2 available, 6 held, 4 on hand, 2 owed');
  expect((await text('adjust mug -1 --allow-short')).stdout).toContain('3 on hand, 3 owed');
});

test("a refusal gives its cause and the way out in the command line's own words", async () => {
  const { text, stock } = await shop({ mug: 11 });
  await stock.configure({ id: 'c', lines: [{ sku: 'cup', location: 'north', floor: -1 }] });
  await stock.deduct({ id: 'o', lines: [...mugs(7), { sku: 'cup', location: 'north', quantity: 1 }], shipLater: true });
  await stock.ship({ id: 's', deductionId: 'o', lines: mugs(1) });
  const causes = {
    'count mug 4':
      '6 of the 10 units of "mug" are held, so the count cannot be 4. If the units are really gone, send it again with --allow-short',
    'amend o mug 12': '"mug" has 4 for sale, and this asks for 5 more',
    'amend o cup 1 --location north': 'This drops 7 of "mug", and only 6 can be dropped',
    'amend o mug 7 --if-revision 2': 'is at revision 1',
    'ship o mug 7': 'The deduction holds 6 of "mug", so 7 cannot ship',
    'ship o': '"cup" at "north" has 0 on hand, so 1 cannot leave the shelf',
    'cancel o': 'Use amend to drop the rest, and return for what comes back',
    'deduct cup 1': 'It is at "north": name one with --location, or several with --from',
    'total plate': 'There is no item "plate" at any location',
  };
  for (const [words, cause] of Object.entries(causes)) {
    expect.soft(await text(words)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(cause) });
  }
  expect(await text('check mug 5')).toMatchObject({ status: 1, stdout: expect.stringContaining('has 4 for sale') });
});

test.each([
  ['configure mug', '--floor or --low-at'],
  ['amend o', 'whole new cart'],
  ['ship o --location north', 'every location'],
  ['deduct mug 1 --from a,b --location a', 'cannot be used with'],
  ['deduct mug 1 --metadata web', 'a key and a value'],
  ['return o mug 1 --to outlet --no-restock', 'cannot be used with'],
])('%s exits 2 and says why', async (words, cause) => {
  const result = await commandsOn('sqlite:unused.db').json(words);
  expect(result).toMatchObject({ status: 2, ok: false, message: expect.stringContaining(cause) });
});

test('support finds items and orders, and forgets a customer', async () => {
  const { json, text, stock } = await shop({ Teapot: 3, mug: 5 });
  await stock.configure({ id: 'marks', lines: [{ sku: 'Teapot', lowAt: 2 }] });
  await stock.deduct({ id: 'first', owner: 'customer-17', lines: [{ sku: 'Teapot', quantity: 1 }] });
  await stock.deduct({ id: 'second', owner: 'customer-18', lines: mugs(1), holdSeconds: 60 });
  const named = async (line: string) => (await text(line)).stdout.match(/Teapot|mug|first|second/g);
  expect(await named('list --search TEA --low')).toEqual(['Teapot']);
  expect(await named('list --at-most 0')).toBeNull();
  expect(await named('deductions --state held')).toEqual(['second', 'mug']);
  expect(await named('deductions --owner customer-17')).toEqual(['first', 'Teapot']);
  expect(await json('deductions --since yesterday')).toMatchObject({ status: 2 });
  expect(await json('forget customer-17')).toMatchObject({ status: 0 });
  expect(await named('deductions --owner customer-17')).toBeNull();
});
