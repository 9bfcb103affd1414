import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { button, cells, choose, eventually, figure, flows, loseNextAnswer, stockUp, test } from './fixtures.js';

const column = async (page, table: string, index: number) => (await cells(page, table)).map((row) => row[index]);

describe.each(flows)('on %s', (_, test) => {
  test('a filtered list is downloaded, counted and imported, and the sales in between are kept', async ({
    open,
    service: { stock },
  }) => {
    const lines = [
      { sku: 'Red-Mug', location: 'north', delta: 10 },
      { sku: 'Red-Mug', location: 'south', delta: 3 },
      { sku: 'Blue-Mug', location: 'north', delta: 0 },
    ];
    await stock.adjust({ id: 'mugs', lines });
    await stock.configure({ id: 'mark', lines: [{ sku: 'Red-Mug', location: 'south', lowAt: 5 }] });
    const page = await open('#/stock');
    const shown = () => column(page, 'Stock', 0);
    await page.getByRole('searchbox').fill('d-mU');
    await page.getByRole('link', { name: 'Red-Mug in total: 13 available at 2 locations' }).click();
    await eventually(() => column(page, 'Locations', 1)).toEqual(['10', '3']);
    await page.goBack();
    await page.getByRole('searchbox').fill('mug');
    await page.getByLabel('Low', { exact: true }).check();
    await eventually(shown).toEqual([expect.stringMatching(/^Red-Mug south\s+Low$/)]);
    await page.getByLabel('Sold out').check();
    await eventually(shown).toEqual([expect.stringMatching(/^Blue-Mug north\s+Sold out$/)]);
    await page.getByLabel('All', { exact: true }).check();
    await page.getByLabel('Location', { exact: true }).fill('north');
    await page.waitForURL(/location=north/);

    const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
    const file = readFileSync(await saved.path(), 'utf8');
    expect(file).toBe('\ufeffsku,location,onHand,held,version\nBlue-Mug,north,0,0,1\nRed-Mug,north,10,0,1\n');
    await stock.deduct({ id: 'during', lines: [{ sku: 'Red-Mug', location: 'north', quantity: 4 }] });
    await page.getByRole('link', { name: 'Import' }).click();
    await choose(page, file.replace('north,10', 'north,9'));
    await button(page, 'Apply 1 change').click();
    await page.getByText('Imported.').waitFor();
    expect(await stock.get({ sku: 'Red-Mug', location: 'north' })).toMatchObject({ onHand: 5 });
  });

  test('an order is extended, amended, confirmed, shipped once and returned to another location', async ({
    open,
    service: { stock },
  }) => {
    for (const sku of ['desk', 'chair']) await stockUp(stock, sku, 10);
    await stock.deduct({ id: 'life', holdSeconds: 600, shipLater: true, lines: [{ sku: 'desk', quantity: 2 }] });
    const page = await open('#/deductions?id=life');
    const dialog = page.getByRole('dialog');
    const submit = async (form: string, fields: Record<string, string>) => {
      await button(page, form).click();
      for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(new RegExp(`^${label}`)).fill(text);
      await dialog.locator('[type=submit]').click();
    };
    await submit('Extend', { Minutes: '120' });
    await page.getByText('Held until').waitFor();
    await submit('Amend', { desk: '5', SKU: 'chair', Quantity: '1' });
    await page.getByText('Deduction amended').waitFor();
    await submit('Confirm', {});
    await page.getByText('Waiting to ship').waitFor();
    await eventually(() => page.locator('main:focus').count()).toBe(1);

    await loseNextAnswer(page, /shipments$/);
    await submit('Ship', { desk: '2', chair: '0' });
    await button(page, 'Send again').click();
    await page.getByText('Shipment recorded').waitFor();
    await page.getByRole('table', { name: 'History' }).getByText('Shipped').waitFor();
    await submit('Return', { desk: '1', 'Restock at': 'outlet' });
    await eventually(async () => (await cells(page, 'History')).map(([, kind, lines]) => `${kind}: ${lines}`)).toEqual([
      'Placed: 2 × desk',
      expect.stringMatching(/^Extended: Held until/),
      'Amended: +3 × desk +1 × chair',
      'Shipped: 2 × desk',
      'Returned: 1 × desk Restocked at outlet',
    ]);
    expect(await button(page, 'Cancel deduction').count()).toBe(0);
    const { items } = await stock.total({ sku: 'desk' });
    expect(items).toMatchObject([
      { available: 5, held: 3 },
      { location: 'outlet', available: 1 },
    ]);
  });
});

test("an item's page sets its marks, moves stock once, and shows who holds its units", async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'vase', 10);
  await stock.deduct({ id: 'cart', owner: 'c-1', holdSeconds: 600, lines: [{ sku: 'vase', quantity: 1 }] });
  await stock.deduct({ id: 'paid', owner: 'c-2', shipLater: true, lines: [{ sku: 'vase', quantity: 2 }] });
  const page = await open('#/item?sku=vase');
  const dialog = page.getByRole('dialog');
  await eventually(async () => (await cells(page, 'Held by')).map((row) => [row[0], row[2], row[4]])).toEqual([
    ['cart', 'c-1', '1'],
    ['paid', 'c-2', '2'],
  ]);

  await button(page, 'Floor and low mark').click();
  await dialog.getByLabel('Floor', { exact: true }).fill('2');
  await dialog.getByLabel('Low mark', { exact: true }).fill('4');
  await button(page, 'Save').click();
  await eventually(() => figure(page, 'Sellable')).toBe('5');

  await loseNextAnswer(page, /v1\/adjustments/);
  await button(page, 'Move').click();
  await page.getByLabel('To location').fill('shop');
  await page.getByLabel('Quantity').fill('3');
  await button(dialog, 'Move').click();
  await button(page, 'Send again').click();
  await page.getByText('vase in total: 7 available at 2 locations').waitFor();
  expect(await stock.get({ sku: 'vase' })).toMatchObject({ available: 4, floor: 2, lowAt: 4 });

  await button(page, 'Count').click();
  await page.getByLabel('Counted').fill('1');
  await page.getByLabel('Record it all the same').check();
  await button(page, 'Apply').click();
  await eventually(() => figure(page, 'Available')).toBe('−2');
});

test('an amendment that another has overtaken is refused, and the form then shows the new lines', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'rug', 10);
  await stock.deduct({ id: 'raced', lines: [{ sku: 'rug', quantity: 2 }] });
  const page = await open('#/deductions?id=raced');
  const field = page.getByRole('dialog').getByLabel('rug');
  await button(page, 'Amend').click();
  await field.fill('3');
  await stock.amend({ id: 'other', deductionId: 'raced', lines: [{ sku: 'rug', quantity: 6 }] });
  await button(page, 'Apply').click();
  await page.getByText('Somebody else has amended').waitFor();
  await eventually(() => field.inputValue()).toBe('6');
  await field.fill('7');
  await button(page, 'Apply').click();
  await page.getByText('Deduction amended').waitFor();
  expect(await stock.get({ sku: 'rug' })).toMatchObject({ available: 3 });
});

test('deductions are filtered by owner, SKU, state and day, and the filters are in the address', async ({
  open,
  service: { stock },
}) => {
  for (const sku of ['pen', 'ink']) await stockUp(stock, sku, 10);
  const order = (id: string, sku: string, more = {}) =>
    stock.deduct({ id, owner: 'c-9', lines: [{ sku, quantity: 1 }], ...more });
  await order('f-1', 'pen');
  await order('f-2', 'ink');
  const { deduction } = await order('f-3', 'pen', { shipLater: true });
  await order('f-4', 'pen', { owner: 'c-8' });
  const page = await open('#/deductions', { timezoneId: 'UTC' });
  const ids = () => column(page, 'Deductions', 2);
  await page.getByLabel('Owner').fill('c-9');
  await eventually(ids).toEqual(['f-3', 'f-2', 'f-1']);
  await page.getByLabel('SKU').fill('pen');
  await eventually(ids).toEqual(['f-3', 'f-1']);
  await page.getByLabel('State').selectOption('Waiting to ship');
  await page.getByLabel('Day').fill('2020-01-01');
  await page.getByText('No deduction matches').waitFor();
  await page.getByLabel('Day').fill(deduction.createdAt.slice(0, 10));
  await page.reload();
  await eventually(ids).toEqual(['f-3']);
});
