import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { describe, expect, onTestFinished } from 'vitest';
import { manyRows } from '../files/stocks.js';
import { serverKinds, startProxy } from '../servers/index.js';
import { button, cells, choose, eventually, flows, loseNextAnswer, serve, stockUp, test } from './fixtures.js';

const uploads = (service) => readdirSync(service.folder).filter((name) => name.startsWith('lastunit-upload-'));

test('a file is previewed with nothing written, and then applied', async ({ open, service }) => {
  const { stock } = service;
  await stock.adjust({
    id: 'start',
    lines: [
      { sku: 'mug', delta: 10 },
      { sku: 'cup', delta: 4 },
    ],
  });
  const page = await open('#/import');
  await choose(page, 'SKU;Stock\r\nmug;7\r\ncup;4\r\n<b>007;0\r\nplate;\r\n');
  await eventually(() => cells(page, 'Changes')).toEqual([
    ['2', 'mug', '−3', '10 → 7'],
    ['4', '<b>007', '0', 'New 0'],
  ]);
  expect(await cells(page, 'Skipped rows')).toEqual([['5', expect.stringContaining('quantity')]]);
  expect(await stock.get({ sku: 'mug' })).toMatchObject({ onHand: 10 });

  await button(page, 'Apply 2 changes').click();
  await page.getByText('Imported. 2 items written.').waitFor();
  expect(await stock.get({ sku: 'mug' })).toMatchObject({ onHand: 7 });
  expect(await stock.get({ sku: '<b>007' })).toMatchObject({ onHand: 0 });
  await eventually(() => uploads(service)).toEqual([]);
});

test('each ambiguity of a file is settled with a click, and the next file starts afresh', async ({ open }) => {
  const page = await open('#/import');
  const tea = Buffer.from('b2e8', 'hex');
  await choose(
    page,
    Buffer.concat([Buffer.from('Ware;Ort;Zahl\n'), tea, Buffer.from(';a;8\nb;a;-1\nc;a;0,5\nd;a;1\nd;a;1.000\n')]),
  );
  await button(page, 'Read as GBK').click();
  await page.getByLabel('SKU column').selectOption('Ware');
  await page.getByLabel('Quantity column').selectOption('Zahl');
  await page.getByLabel('Location column').selectOption('Ort');
  await page.getByText('Line 6: "d" at "a" is already on line 5').waitFor();
  const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Save all notes as CSV').click()]);
  expect(readFileSync(await saved.path(), 'utf8').match(/"Problem"/g)).toHaveLength(4);
  for (const name of ['Read negative levels as 0', 'Skip fractions', '1.000 is a thousand', 'Add repeated rows up'])
    await button(page, name).click();
  await eventually(async () => (await cells(page, 'Changes')).map((row) => row.slice(1, 3))).toEqual([
    ['茶 a', '+8'],
    ['b a', '0'],
    ['d a', '+1,001'],
  ]);

  await page.getByLabel('Default location').fill('north');
  await page.getByLabel('Location column').selectOption({ label: 'None' });
  await page.getByRole('table').getByText('north').first().waitFor();
  await choose(page, 'sku,quantity\n杯,2\n');
  await eventually(() => cells(page, 'Changes')).toEqual([['2', '杯', '+2', 'New 2']]);
});

test('in Chinese, at 320 px, the faults of a file and of a form are in Chinese and in view', async ({ open }) => {
  const page = await open('#/import', { locale: 'zh-CN', viewport: { width: 320, height: 480 } });
  await choose(page, `sku,qty\n${'W'.repeat(200)},1\nb,-1\n`);
  const alert = page.getByRole('alert').first();
  await alert.getByText(/^第 2 行：商品编码.*无效/).waitFor();
  await button(page, '负数按 0 处理').waitFor();
  await eventually(async () => (await alert.boundingBox())?.y).toBeLessThan(400);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);

  await page.getByRole('link', { name: '库存', exact: true }).click();
  await button(page, '新建商品').click();
  const sku = page.getByLabel('SKU', { exact: true });
  await sku.fill('W'.repeat(200));
  expect(await sku.evaluate((input: any) => input.validationMessage)).toContain('最多 128 个字符');
});

test('a file that the stock would refuse cannot be applied', async ({ open, service: { stock } }) => {
  await stock.adjust({ id: 'seats', lines: [{ sku: 'seat', delta: 5 }] });
  await stock.deduct({ id: 'cart', holdSeconds: 600, lines: [{ sku: 'seat', quantity: 3 }] });
  const page = await open('#/import');
  await choose(page, 'sku,quantity\nother,1\nseat,2\n');
  await eventually(() => cells(page, 'Refused rows')).toEqual([['3', expect.stringContaining('3 are held')]]);
  expect(await page.getByRole('button', { name: 'Apply' }).count()).toBe(0);
});

describe.each(flows)('on %s', (_, test) => {
  test('only the previewed changes are written, once, and the sales in between are kept', async ({
    open,
    service: { stock },
  }) => {
    for (const sku of ['one', 'two', 'three']) await stockUp(stock, sku, 10);
    const sell = (id: string, sku: string, quantity: number) => stock.deduct({ id, lines: [{ sku, quantity }] });
    const page = await open('#/import');
    await choose(page, 'sku,quantity\none,15\ntwo,10\nthree,10\n');
    await button(page, 'Apply 1 change').waitFor();
    await Promise.all([sell('a', 'one', 3), sell('b', 'two', 10), sell('c', 'three', 10)]);
    const sent = await loseNextAnswer(page, /console\/imports\//);
    await button(page, 'Apply 1 change').click();
    await page.getByText('Imported. 1 item written.').waitFor();
    expect(sent.length).toBeGreaterThan(1);
    const levels = await Promise.all(['one', 'two', 'three'].map(async (sku) => (await stock.get({ sku }))?.onHand));
    expect(levels).toEqual([12, 0, 0]);

    await page.getByRole('link', { name: 'Live' }).click();
    await page.reload();
    await page.getByRole('link', { name: 'Import' }).click();
    await page.getByText('Imported. 1 item written.').waitFor();
  });
});

test('a delivery is added once, and again under a name of its own', async ({ open, service: { stock } }) => {
  await stockUp(stock, 'crate', 1);
  const page = await open('#/import');
  await page.getByLabel('Add a delivery').check();
  await choose(page, 'sku,quantity\ncrate,5\n');
  await button(page, 'Apply 1 change').click();
  await page.getByText('Imported.').waitFor();
  await choose(page, 'sku,quantity\ncrate,5\n');
  await page.getByText('has been added before').waitFor();
  await page.getByLabel('Delivery name').fill('Tuesday');
  await button(page, 'Apply 1 change').click();
  await page.getByText('Imported.').waitFor();
  expect(await stock.get({ sku: 'crate' })).toMatchObject({ onHand: 11 });
});

test('an import that a later count stops says how many rows are written and left', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'z', 5);
  const page = await open('#/import');
  await choose(page, `${manyRows(5002)}z,9`);
  await button(page, 'Apply 5,003 changes').waitFor();
  await stock.count({ id: 'later', lines: [{ sku: 'z', onHand: 4 }] });
  await button(page, 'Apply 5,003 changes').click();
  await page.getByText(/5,000 rows written, 3 left\.\s+The stock has moved.*line 5004/).waitFor();
  await button(page, 'Preview again').click();
  await button(page, 'Apply 3 changes').waitFor();
});

for (const kind of serverKinds.slice(0, 1)) {
  test(`an import that loses ${kind} at its commit goes on from there, and adds nothing twice`, async ({ open }) => {
    let proxy: any;
    const service = await serve({ LASTUNIT_DEADLINE_MS: '3000' }, kind, async (url) => {
      proxy = await startProxy(url);
      return proxy.url;
    });
    onTestFinished(() => service.stop().then(proxy.close));
    const page = await open('#/import', { service });
    await page.getByLabel('Add a delivery').check();
    await choose(page, 'sku,quantity\nX,5\n');
    await button(page, 'Apply 1 change').waitFor();
    proxy.onRequest = (sent: Buffer) => {
      proxy.droppingReplies ||= /\bCOMMIT\b/i.test(sent.toString('latin1'));
    };
    await button(page, 'Apply 1 change').click();
    await page.getByText('0 rows written, 1 with no answer, 0 left').waitFor();
    Object.assign(proxy, { droppingReplies: false, onRequest: undefined }).cutAll();
    await button(page, 'Write the rest').click();
    await page.getByText('Imported. 1 item written.').waitFor();
    expect(await service.stock.get({ sku: 'X' })).toMatchObject({ onHand: 5 });
  });
}

test('an upload past the limit is refused before it is read, and one that breaks off leaves nothing', async ({
  service,
}) => {
  const start = (bytes: number) => {
    const upload = request(`${service.url}/console/import`, {
      method: 'POST',
      headers: { 'content-length': bytes },
    });
    upload.on('error', () => {}).write('sku,quantity\nbroken,1');
    return upload;
  };
  const huge = start(2 ** 30);
  expect((await once(huge, 'response'))[0].statusCode).toBe(413);
  huge.destroy();

  const broken = start(1000);
  await eventually(() => uploads(service)).toHaveLength(1);
  broken.destroy();
  await eventually(() => uploads(service)).toEqual([]);
  expect(await service.stock.get({ sku: 'broken' })).toBeUndefined();
});

test('the page may run only its own scripts, and no other file of the package is served', async ({ service }) => {
  const policy = (await fetch(service.url)).headers.get('content-security-policy');
  expect(policy).toMatch(/default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toContain('unsafe');
  expect((await fetch(`${service.url}/assets/..%2f..%2findex.js`)).status).toBe(404);
});
