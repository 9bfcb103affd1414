import { expect, onTestFinished } from 'vitest';
import { button, cells, choose, eventually, figure, loseNextAnswer, serve, stockUp, test } from './fixtures.js';

test('an item is found and adjusted with the keyboard alone', async ({ open, service: { stock } }) => {
  await stockUp(stock, 'keyboard', 10);
  const page = await open('');
  const { keyboard } = page;
  const press = async (...keys: string[]) => {
    for (const key of keys) await keyboard.press(key);
  };
  await page.getByRole('table').waitFor();
  await eventually(async () => {
    await press('/');
    return page.locator('input:focus').count();
  }).toBe(1);
  await keyboard.type('keyb');
  await page.waitForURL(/search=keyb$/);
  await eventually(() => cells(page, 'Stock')).toHaveLength(1);
  await press('Tab', 'Tab', 'Tab', 'Enter');
  await button(page, 'Adjust').waitFor();
  await press('Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Enter');
  await page.getByRole('dialog').waitFor();
  await press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });
  await press('Enter');
  await page.getByRole('dialog').waitFor();
  await press('4', 'Shift+Tab', 'ArrowRight', 'Tab', 'Enter');
  await eventually(() => figure(page, 'Available')).toBe('6');
  expect(await page.locator(':focus').textContent()).toBe('Adjust');
});

test('an adjustment whose answer was lost is sent again unchanged, and applies once', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'lost', 10);
  const page = await open('#/item?sku=lost');
  const sent = await loseNextAnswer(page, /v1\/adjustments/);
  await button(page, 'Adjust').click();
  await page.getByLabel('Quantity').fill('5');
  await button(page, 'Apply').click();
  await page.getByText('may or may not have been applied').waitFor();
  expect(await page.getByLabel('Quantity').isDisabled()).toBe(true);
  await button(page, 'Send again').click();
  await page.getByText('Stock adjusted').waitFor();
  expect(await stock.get({ sku: 'lost' })).toMatchObject({ available: 15 });
  expect(sent).toEqual([sent[0], sent[0]]);

  await button(page, 'Adjust').click();
  await page.getByLabel('Quantity').fill('5');
  await button(page, 'Apply').click();
  await eventually(() => figure(page, 'Available')).toBe('20');
});

test('a form refuses 1.000 and 1,000, explains a shortage, and can then be corrected', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'short', 3);
  const page = await open('#/item?sku=short');
  await button(page, 'Adjust').click();
  await page.getByLabel('Remove').check();
  const quantity = page.getByLabel('Quantity');
  for (const text of ['1.000', '1,000', '1.5', '-1', '0', '9007199254740993']) {
    await quantity.fill(text);
    expect(await quantity.evaluate((input: any) => input.validationMessage), text).toContain('whole number');
  }
  await quantity.fill('4');
  await button(page, 'Apply').click();
  await page.getByText('short has 3 available, and this needs 4.').waitFor();
  await quantity.fill('３');
  await button(page, 'Apply').click();
  await eventually(() => figure(page, 'Available')).toBe('0');
});

test('a count keeps the sales made while its form was open', async ({ open, service: { stock } }) => {
  await stockUp(stock, 'counted', 10);
  const page = await open('#/item?sku=counted');
  await button(page, 'Count').click();
  await page.getByLabel('Counted').fill('9');
  await page.getByRole('dialog').getByText('10 → 9').waitFor();
  await stock.deduct({ id: 'meanwhile', lines: [{ sku: 'counted', quantity: 4 }] });
  await page.getByRole('dialog').getByText('6 → 5').waitFor();
  await button(page, 'Apply').click();
  await page.getByText('Count recorded').waitFor();
  expect(await stock.get({ sku: 'counted' })).toMatchObject({ onHand: 5 });
});

test('a new item never overwrites one that exists', async ({ open, service: { stock } }) => {
  await stockUp(stock, 'old', 10);
  const page = await open('');
  await button(page, 'New item').click();
  await page.getByLabel('SKU', { exact: true }).fill('old');
  await page.getByLabel('Quantity').fill('2');
  await button(page, 'Create').click();
  await page.getByText('This item already exists').waitFor();
  await page.getByRole('dialog').getByLabel('Location').fill('north');
  await button(page, 'Create').click();
  expect(await figure(page, 'On hand')).toBe('2');
  expect(await stock.get({ sku: 'old' })).toMatchObject({ onHand: 10 });
});

test('a deduction is looked up, partly returned without restock, and cancelled', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'lamp', 10);
  await stock.deduct({ id: 'order/7?', lines: [{ sku: 'lamp', quantity: 3 }] });
  const page = await open('#/deductions?id=order');
  await page.getByText('No deduction has this id').waitFor();
  await page.getByLabel('Deduction id').fill('order/7?');
  await button(page, 'Open').click();

  await button(page, 'Return').click();
  await page.getByLabel('lamp').fill('4');
  await button(page, 'Apply').click();
  await page.getByText('Only 3 units of lamp can still be returned.').waitFor();
  await page.getByLabel('lamp').fill('1');
  await page.getByLabel('Put back on sale').uncheck();
  await button(page, 'Apply').click();
  await eventually(() => cells(page, 'Lines')).toEqual([['lamp', '3', '1', '#1–3']]);
  expect((await cells(page, 'History'))[1]).toContain('1 × lamp Not restocked');

  await button(page, 'Cancel deduction').click();
  await page.getByText('This gives 2 units back to stock').waitFor();
  await button(page.getByRole('dialog'), 'Cancel deduction').click();
  await page.locator('.heading').getByText('Cancelled', { exact: true }).waitFor();
  expect(await stock.get({ sku: 'lamp' })).toMatchObject({ available: 9 });
});

test('a hold can be confirmed, and cancelling one that was confirmed meanwhile is refused', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'seat', 2);
  for (const id of ['first', 'second'])
    await stock.deduct({ id, holdSeconds: 600, lines: [{ sku: 'seat', quantity: 1 }] });
  const first = await open('#/deductions?id=first');
  await button(first, 'Confirm').click();
  await button(first.getByRole('dialog'), 'Confirm').click();
  await first.getByText('Confirmed', { exact: true }).waitFor();

  const second = await open('#/deductions?id=second');
  await button(second, 'Cancel deduction').click();
  await stock.confirm({ id: 'second' });
  await button(second.getByRole('dialog'), 'Cancel deduction').click();
  await second.getByText('has been confirmed meanwhile').waitFor();
  expect(await stock.get({ sku: 'seat' })).toMatchObject({ onHand: 0 });
});

test('the page asks for a token on 401, and on 403 takes another without losing the form', async ({ open }) => {
  const service = await serve({ LASTUNIT_ADMIN_TOKEN: 'admin-secret', LASTUNIT_READ_TOKEN: 'read-secret' });
  onTestFinished(service.stop);
  await stockUp(service.stock, 'mug', 10);
  const page = await open('#/item?sku=mug', { service });
  const signIn = async (token: string) => {
    await page.getByLabel('Token').fill(token);
    await button(page, 'Sign in').click();
  };
  for (const wrong of ['令牌', 'guess']) {
    await signIn(wrong);
    await page.getByText('The service does not know this token.').waitFor();
  }
  await signIn('read-secret');
  expect(await figure(page, 'Available')).toBe('10');

  await page.reload();
  await page.getByRole('banner').getByText('Read', { exact: true }).waitFor();
  await button(page, 'Adjust').click();
  await page.getByLabel('Quantity').fill('5');
  await button(page, 'Apply').click();
  await page.getByText('This needs a token of the admin role.').waitFor();
  await button(page, 'Enter a token').click();
  await signIn('admin-secret');
  await button(page, 'Apply').click();
  await eventually(() => figure(page, 'Available')).toBe('15');
  expect(page.url() + (await page.content()) + (await page.evaluate('JSON.stringify(localStorage)'))).not.toContain(
    'secret',
  );

  await page.getByRole('link', { name: 'Import' }).click();
  await choose(page, 'sku,qty\nmug,1');
  await page.getByText('15 → 1').waitFor();
  await button(page, 'Sign out').click();
  await page.getByLabel('Token').waitFor();
  expect(await page.getByRole('table').count()).toBe(0);

  const status = async (method: string, path: string, token = '') =>
    (await fetch(`${service.url}/console/${path}`, { method, headers: { authorization: `Bearer ${token}` } })).status;
  expect([
    await status('GET', 'figures'),
    await status('GET', 'levels?sku=mug'),
    await status('GET', 'export'),
    await status('POST', 'import'),
  ]).toEqual([401, 401, 401, 401]);
  expect(await status('POST', 'imports/1', 'read-secret')).toBe(403);
});
