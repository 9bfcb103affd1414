import { describe, expect } from 'vitest';
import { button, eventually, figure, flows, holdNext, loseNextAnswer, stockUp, test } from './fixtures.js';

describe.each(flows)('on %s', (_, test) => {
  test('a return with no answer is offered again under its id, after a close and a reload', async ({
    open,
    service: { stock },
  }) => {
    await stockUp(stock, 'lamp', 10);
    await stock.deduct({ id: 'order', lines: [{ sku: 'lamp', quantity: 5 }] });
    const page = await open('#/deductions?id=order');
    const sent = await loseNextAnswer(page, /returns$/);
    const dialog = page.getByRole('dialog');
    await button(page, 'Return').click();
    await dialog.getByLabel('lamp').fill('2');
    await button(page, 'Apply').click();
    await page.getByText('may or may not have been applied').waitFor();
    await button(page, 'Close').click();
    await page.reload();
    await page.getByText('No answer came to “Return” for order').waitFor();

    await button(page, 'Return').click();
    await dialog.getByText('must be settled before another').waitFor();
    expect(await dialog.locator('input').count()).toBe(0);
    await button(page, 'Send again').click();
    await page.getByText('Return recorded').waitFor();
    expect(sent).toEqual([sent[0], sent[0]]);
    expect(await stock.get({ sku: 'lamp' })).toMatchObject({ available: 7 });
    expect(await page.getByText('No answer came').count()).toBe(0);
  });

  test('a count is of the item as its form opens, and not of the figures on the page', async ({
    open,
    service: { stock },
  }) => {
    await stockUp(stock, 'X', 100);
    const page = await open('#/item?sku=X');
    expect(await figure(page, 'On hand')).toBe('100');
    await page.evaluate("Object.defineProperty(document, 'hidden', { value: true })");
    await stock.deduct({ id: 'ten', lines: [{ sku: 'X', quantity: 10 }] });
    await button(page, 'Count').click();
    await page.getByLabel('Counted').fill('90');
    await button(page, 'Apply').click();
    await page.getByText('The count matches the books, so nothing changed').waitFor();
    expect(await stock.get({ sku: 'X' })).toMatchObject({ onHand: 90 });
  });
});

test('a form is locked while it sends, and a refusal unlocks it with the focus where it was', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'locked', 3);
  const page = await open('#/item?sku=locked');
  const held = await holdNext(page, /v1\/adjustments/);
  const quantity = page.getByLabel('Quantity');
  await button(page, 'Adjust').click();
  await page.getByLabel('Remove').check();
  await quantity.fill('4');
  await quantity.press('Enter');
  const route = await held();
  await eventually(() => quantity.isDisabled()).toBe(true);
  await route.continue();
  await page.getByText('locked has 3 available').waitFor();
  expect(await page.locator('input:focus:enabled').inputValue()).toBe('4');
});

test('a command whose form was escaped while it was sent stays unsettled, in every tab, until it is answered', async ({
  open,
  service,
}) => {
  await stockUp(service.stock, 'escaped', 10);
  const page = await open('#/item?sku=escaped');
  const held = await holdNext(page, /v1\/adjustments/);
  await button(page, 'Adjust').click();
  await page.getByLabel('Quantity').fill('5');
  await button(page, 'Apply').click();
  const route = await held();
  await page.keyboard.press('Escape');
  await route.fetch();
  await route.abort();
  await page.getByText('No answer came to “Adjust” for escaped').waitFor();

  const other = await page.context().newPage();
  await other.goto(`${service.url}/#/live`);
  await button(other, 'Review').click();
  await other.getByRole('dialog').getByText('+5').waitFor();
  // A service that turns the second try away has said nothing about the first.
  const busy = { status: 503, contentType: 'application/problem+json', body: '{"code":"overloaded"}' };
  await other.route(/v1\/adjustments/, (again) => again.fulfill(busy), { times: 1 });
  await button(other, 'Send again').click();
  await other.getByText('The service is too busy').waitFor();
  await button(other, 'Send again').click();
  await page.getByText('No answer came').waitFor({ state: 'detached' });
  expect(await service.stock.get({ sku: 'escaped' })).toMatchObject({ available: 15 });
});

test('a count that another has overtaken works on its next try, and says what moved meanwhile', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'twice', 10);
  const page = await open('#/item?sku=twice');
  const dialog = page.getByRole('dialog');
  await button(page, 'Count').click();
  await page.getByLabel('Counted').fill('27');
  await dialog.getByText('10 → 27').waitFor();
  await stock.count({ id: 'rival', lines: [{ sku: 'twice', onHand: 8 }] });
  await button(page, 'Apply').click();
  await page.getByText('Somebody else has counted this item').waitFor();
  await dialog.getByText('8 → 27').waitFor();

  await stock.adjust({ id: 'pallet', lines: [{ sku: 'twice', delta: 20 }] });
  await dialog.getByText('Booked since this form opened: Adjust +20').waitFor();
  await button(page, 'My count includes this').click();
  await button(page, 'Apply').click();
  await page.getByText('Count recorded').waitFor();
  expect(await stock.get({ sku: 'twice' })).toMatchObject({ onHand: 27 });
});

test('cancelling a hold that has just expired says so', async ({ open, service: { stock } }) => {
  await stockUp(stock, 'brief', 1);
  const page = await open('#/live');
  await stock.deduct({ id: 'brief', holdSeconds: 2, lines: [{ sku: 'brief', quantity: 1 }] });
  const held = JSON.stringify(await stock.getDeduction({ id: 'brief' }));
  await page.route(/deductions\/brief$/, (route) => route.fulfill({ body: held }));
  await page.evaluate("location.hash = '#/deductions?id=brief'");
  await button(page, 'Cancel deduction').click();
  await eventually(async () => (await stock.getDeduction({ id: 'brief' }))?.state).toBe('expired');
  await button(page.getByRole('dialog'), 'Cancel deduction').click();
  await page.getByText('The hold had already expired').waitFor();
});
