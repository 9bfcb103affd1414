import { expect, onTestFinished } from 'vitest';
import { button, cells, eventually, figure, serve, test } from './fixtures.js';

const skus = async (page) => (await cells(page, 'Stock')).map(([sku]) => sku);

test('an empty database offers a sample, whose flash sale ends at exactly zero and shows in the live figures', async ({
  open,
}) => {
  const service = await serve();
  onTestFinished(service.stop);
  const page = await open('', { service });
  await button(page, 'Load the sample').click();
  await button(page, 'Start the sale').click();
  await page.getByText('Sold out at exactly zero: 500 sold').waitFor();
  expect([await figure(page, 'Tickets left'), await figure(page, 'Turned away')]).toEqual(['0', '1,500']);
  expect(await service.stock.get({ sku: 'sample-concert-ticket' })).toMatchObject({ onHand: 0, version: 501 });

  await page.getByRole('link', { name: 'Live' }).click();
  await eventually(() => cells(page, 'Refusals and failures')).toEqual([['insufficient_stock', '1,500']]);
  expect(await page.getByRole('img').locator('canvas').count()).toBe(2);
});

test('the list is read a page at a time, and a search survives a visit to an item', async ({ open, service }) => {
  const names = Array.from({ length: 120 }, (_, index) => `part-${String(index).padStart(3, '0')}`);
  await service.stock.adjust({ id: 'parts', lines: names.map((sku) => ({ sku, delta: 1 })) });
  const page = await open('#/stock?prefix=part-');
  await eventually(() => skus(page)).toEqual(names.slice(0, 50));
  await button(page, 'Next').click();
  await eventually(() => skus(page)).toEqual(names.slice(50, 100));
  await button(page, 'Previous').click();
  await eventually(() => skus(page)).toEqual(names.slice(0, 50));

  await page.getByRole('searchbox').fill('parts');
  await page.getByText('No item matches').waitFor();
  await page.getByRole('searchbox').fill('RT-11');
  await eventually(() => skus(page)).toEqual(names.slice(110));
  await page.getByRole('link', { name: 'part-115' }).click();
  await page.getByRole('heading', { name: 'part-115' }).waitFor();
  await page.goBack();
  await eventually(() => skus(page)).toEqual(names.slice(110));
});

test('Back from an item returns to the same page of the list, with the focus on its link', async ({
  open,
  service,
}) => {
  const names = Array.from({ length: 120 }, (_, index) => `bolt-${String(index).padStart(3, '0')}`);
  await service.stock.adjust({ id: 'bolts', lines: names.map((sku) => ({ sku, delta: 1 })) });
  const page = await open('#/stock?search=bolt-');
  await button(page, 'Next').click();
  await page.getByRole('link', { name: 'bolt-090' }).click();
  await page.getByRole('heading', { name: 'bolt-090' }).waitFor();
  await page.goBack();
  await eventually(() => page.locator('a:focus').allTextContents()).toEqual([expect.stringContaining('bolt-090')]);
  await page.reload();
  await eventually(() => skus(page)).toEqual(names.slice(50, 100));
});

test('any SKU, location, id or reason stays text and works in every route', async ({ open, service }) => {
  const page = await open('#/stock');
  for (const name of ['a/b', '<b>', '<img src=x onerror=alert(1)>', '50% ?a=1&b+c#d', '%2F', '../茶 😀']) {
    await service.stock.adjust({ id: name, reason: name, lines: [{ sku: name, location: name, delta: 5 }] });
    await service.stock.deduct({ id: name, owner: name, lines: [{ sku: name, location: name, quantity: 2 }] });
    await page.getByRole('searchbox').fill(name);
    await eventually(() => skus(page)).toEqual([`${name} ${name}`]);
    await page.getByRole('table').getByRole('link').click();
    await eventually(async () => (await cells(page, 'Ledger')).map((row) => row[3])).toEqual([name, `${name} ${name}`]);
    await page.locator('canvas').waitFor();
    await page.getByRole('table').getByRole('link').click();
    expect(await figure(page, 'Owner')).toBe(name);
    expect(await page.title()).toBe(`${name} · lastunit`);
    await page.getByRole('navigation').getByRole('link', { name: 'Stock' }).click();
  }
});

test('the ledger shows before and after, newest first, and follows new movements', async ({
  open,
  service: { stock },
}) => {
  await stock.adjust({ id: 'delivery', lines: [{ sku: 'mug', delta: 1000 }] });
  const page = await open('#/item?sku=mug');
  await page.getByText('delivery').waitFor();
  await stock.deduct({ id: 'cart', holdSeconds: 600, lines: [{ sku: 'mug', quantity: 3 }] });
  await eventually(async () => (await cells(page, 'Ledger')).map((row) => row.slice(2))).toEqual([
    ['Hold', 'cart', '−3', '1,000 → 997', '0 → 3'],
    ['Adjust', 'delivery', '+1,000', '0 → 1,000', '0'],
  ]);
  expect([await figure(page, 'Available'), await figure(page, 'On hand')]).toEqual(['997', '1,000']);
});

test('a long ledger is charted from evenly spaced movements, both ends included', async ({ open, service }) => {
  const commands = Array.from({ length: 4003 }, (_, index) => ({
    type: 'adjust',
    id: `long-${index}`,
    lines: [{ sku: 'long', delta: 1 }],
  }));
  await service.stock.batch({ commands });
  const page = await open('#/deductions');
  const levelsAfter = async (action: Promise<unknown>) => {
    const [response] = await Promise.all([page.waitForResponse(/console\/levels/), action]);
    return (await response.json()).points.map((point) => point.available);
  };

  const all = await levelsAfter(page.goto(`${service.url}/#/item?sku=long`));
  expect(all).toEqual([...Array.from({ length: 191 }, (_, index) => 1 + 21 * index), 4003]);
  await page.getByText('One point for every 21 movements').waitFor();
  const last = await levelsAfter(page.getByLabel('Last 100', { exact: true }).check());
  expect(last).toEqual(Array.from({ length: 100 }, (_, index) => 3904 + index));

  await button(page, 'Next').click();
  await eventually(async () => (await cells(page, 'Ledger'))[0]?.[0]).toBe('3,978');
});

test('a page says that it is loading, that it failed, or that there is no such thing', async ({ open, service }) => {
  await service.stock.adjust({ id: 'cup', lines: [{ sku: 'cup', delta: 7 }] });
  const page = await open('#/item?sku=nothing');
  await page.getByText('There is no such item').waitFor();

  const held = new Promise<any>((resolve) => page.route(/v1\/stock\/cup$/, resolve, { times: 1 }));
  await page.goto(`${service.url}/#/item?sku=cup`);
  await page.getByRole('status', { name: 'Loading' }).waitFor();
  await (await held).abort();
  await page.getByRole('alert').getByText('The service did not answer.').waitFor();
  await button(page, 'Try again').click();
  expect(await figure(page, 'Available')).toBe('7');

  await page.context().setOffline(true);
  await page.getByText('These figures may be out of date.').waitFor();
  expect(await figure(page, 'Available')).toBe('7');
});

test('a Chinese browser gets Chinese, and a choice of language is kept', async ({ open }) => {
  const page = await open('#/deductions', { locale: 'zh-CN' });
  await page.getByRole('heading', { name: '扣减单', exact: true }).waitFor();
  expect(await page.locator('html').getAttribute('lang')).toBe('zh-CN');
  await button(page, 'English').click();
  await page.getByRole('heading', { name: 'Deductions', exact: true }).waitFor();
  await page.reload();
  await page.getByRole('heading', { name: 'Deductions', exact: true }).waitFor();
});

test('nothing overflows a phone, even with the longest names and numbers', async ({ open, service }) => {
  const name = 'W'.repeat(128);
  await service.stock.adjust({ id: name, lines: [{ sku: name, location: name, delta: Number.MAX_SAFE_INTEGER }] });
  await service.stock.deduct({ id: name, owner: name, lines: [{ sku: name, location: name, quantity: 1 }] });
  const page = await open('', { viewport: { width: 320, height: 700 } });
  for (const [hash, shown] of [
    ['stock?prefix=W', 'table'],
    [`item?sku=${name}&location=${name}`, 'main:has(canvas) table.stacked'],
    [`total?sku=${name}`, '.flush table'],
    [`deductions?id=${name}`, 'text=Placed'],
    ['deductions', '.filters + * table'],
    ['import', '.drop'],
    ['live', 'canvas >> nth=1'],
  ]) {
    await page.goto(`${service.url}/#/${hash}`);
    await page.locator(shown).waitFor();
    const overflowing = await page
      .locator('html, .card, .tile')
      .evaluateAll((boxes) =>
        boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || 'page'),
      );
    expect(overflowing, hash).toEqual([]);
  }
});
