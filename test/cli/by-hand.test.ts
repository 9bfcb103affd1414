import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stockWith } from '../files/stocks.js';
import { databaseKinds, freePort, runSql } from '../servers/index.js';
import { commandsOn, fileWith, lastunit } from './run.js';

async function shop(levels: Record<string, number>, kind: (typeof databaseKinds)[number] = 'sqlite') {
  const opened = await stockWith(kind, levels);
  return { ...opened, ...commandsOn(opened.url) };
}

test.each(databaseKinds)(
  'a hold is confirmed, kept from a time-out, returned in part and cancelled, on %s',
  async (kind) => {
    const { json, stock } = await shop({ mug: 10, cup: 5 }, kind);
    const held = await json('deduct mug 3 cup 1 --id o1 --hold-seconds 600');
    expect(held).toMatchObject({ status: 0, ok: true, replayed: false, deduction: { state: 'held' } });
    expect(await json('confirm o1')).toMatchObject({ status: 0, deduction: { state: 'confirmed' } });
    expect(await json('cancel o1 --if-held')).toMatchObject({ status: 1, ok: false, code: 'confirmed' });
    expect(await json('return o1 mug 1 --id r1 --no-restock')).toMatchObject({ status: 0 });
    expect(await json('cancel o1')).toMatchObject({ status: 0, deduction: { state: 'cancelled' } });
    expect(await json('deduction o1')).toMatchObject({ state: 'cancelled', returns: [{ id: 'r1', restock: false }] });
    expect(await stock.get({ sku: 'mug' })).toMatchObject({ available: 9, held: 0 });
  },
);

test('a command is safe to repeat under the id that it printed', async () => {
  const { json, text } = await shop({ mug: 10 });
  const { id } = await json('adjust mug -3 --reason breakage');
  expect((await text(`adjust mug -3 --id ${id}`)).stdout).toBe(
    `Already done: "${id}"\n"mug": 7 available, 0 held, 7 on hand, version 2\n`,
  );
  expect(await json(`adjust mug -4 --id ${id}`)).toMatchObject({ status: 1, code: 'id_reused' });
  expect(await json('get mug')).toEqual({
    status: 0,
    sku: 'mug',
    location: '',
    available: 7,
    held: 0,
    onHand: 7,
    sellable: 7,
    floor: 0,
    lowAt: null,
    version: 2,
  });
});

test('a limit can be put on the coupon alone, or on every line', async () => {
  const { json, onHand } = await shop({ mug: 10, 'save=5': 10 });
  const order = 'deduct mug 2 save=5 1 --owner ann --owner-limit save=5=1';
  expect(await json(order)).toMatchObject({ status: 0, deduction: { owner: 'ann' } });
  expect(await json(order)).toMatchObject({ status: 1, code: 'owner_limit', limits: [{ sku: 'save=5' }] });
  expect(await json('deduct mug 1 --owner ann --owner-limit 2')).toMatchObject({ status: 1, code: 'owner_limit' });
  expect(await onHand('mug')).toBe(8);
});

test('a count can insist on a version, or keep the sales made since one', async () => {
  const { json, sell, onHand } = await shop({ mug: 10 });
  await sell('mug', 4);
  expect(await json('count mug 9 --if-version 1')).toMatchObject({ status: 1, code: 'version_mismatch' });
  expect(await json('count mug 9 --as-of-version 1')).toMatchObject({ status: 0 });
  expect(await onHand('mug')).toBe(5);
});

test('--lines gives each line its own location, and --location gives the rest theirs', async () => {
  const { json, stock } = await shop({});
  await json('adjust --location eu --lines [{"sku":"007","delta":1},{"sku":"007","location":"us","delta":2}]');
  expect((await stock.list()).items).toMatchObject([
    { sku: '007', location: 'eu', onHand: 1 },
    { sku: '007', location: 'us', onHand: 2 },
  ]);
});

test('a refusal, and a read of what is not there, exit 1 with the cause on standard error', async () => {
  const { text } = await shop({ mug: 1 });
  const codes = {
    'deduct mug 2': '"mug" has 1 for sale, and this asks for 2 (insufficient_stock)',
    'deduct mug 1 cup 1': 'does not exist: "cup"',
    'get MUG': 'unknown_sku',
    'history MUG': 'unknown_sku',
    'deduction o1': 'unknown_deduction',
  };
  for (const [words, code] of Object.entries(codes)) {
    expect(await text(words)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(code) });
  }
});

test.each([
  ['deduct mug 1.5', 'smallest unit'],
  ['deduct mug', 'then its number'],
  ['deduct mug 0', 'quantity'],
  ['deduct mug 1 --owner ann --owner-limit mgu=1', 'not among the lines'],
  ['count mug 1 cup 1 --if-version 1', 'one item'],
  ['adjust --lines {', 'JSON list'],
  ['get mug --colour', 'unknown option'],
])('%s exits 2 and says why', async (words, cause) => {
  const result = await commandsOn('sqlite:unused.db').json(words);
  expect(result).toMatchObject({ status: 2, ok: false, message: expect.stringContaining(cause) });
});

test('a database that is down exits 3, and its password is not printed', async () => {
  const url = `postgres://shop:hunter2@127.0.0.1:${await freePort()}/shop`;
  const { status, stdout, stderr } = await lastunit(['get', 'mug'], { LASTUNIT_DB: url, LASTUNIT_JSON: '1' });
  expect([status, JSON.parse(stdout).code]).toEqual([3, 'unavailable']);
  expect(stdout + stderr).not.toContain('hunter2');
});

test('history lists every page in either order, and keeps a reason on one line', async () => {
  const { json, text, sell, stock } = await shop({ mug: 2000 });
  await Promise.all(Array.from({ length: 1100 }, () => sell('mug', 1)));
  await stock.adjust({ id: 'a1', lines: [{ sku: 'mug', delta: 5 }], reason: 'found\nbehind \x1b[2J' });
  const versions = (await json('history mug')).items.map(({ version }) => version);
  expect(versions).toEqual(Array.from({ length: 1102 }, (_, i) => i + 1));
  const { stdout } = await text('history mug --newest-first --limit 1');
  expect(stdout).toMatch(/^version .*\n1102 .* adjust +900 -> 905 +0 +a1 "found\\nbehind \\u001b\[2J"\n$/);
});

test('audit exits 1 once a balance has been edited by hand', async () => {
  const { json, url } = await shop({ mug: 10 });
  expect(await json('audit')).toMatchObject({ status: 0, ok: true, items: 1, problems: [] });
  await runSql(url, 'UPDATE lastunit_items SET available = 11');
  expect(await json('audit')).toMatchObject({ status: 1, ok: false });
});

test('--no-migrate refuses a new database until migrate has run, and a switch set to 0 is off', async () => {
  const url = `sqlite:${fileWith('', 'new.db')}`;
  const { json } = commandsOn(url);
  expect(await json('audit --no-migrate')).toMatchObject({ status: 3, code: 'schema_mismatch' });
  expect(await json('migrate')).toMatchObject({ status: 0 });
  const { stdout } = await lastunit(['audit', '--no-migrate'], { LASTUNIT_DB: url, LASTUNIT_JSON: '0' });
  expect(stdout).toMatch(/^No difference/);
});

test('the example in docs/cli.md runs as written', async () => {
  const { text, onHand } = await shop({});
  const page = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');
  for (const [, words] of page.matchAll(/^lastunit (.*)$/gm))
    expect(await text(words), words).toMatchObject({ status: 0 });
  expect(await onHand('mug')).toBe(96);
});
