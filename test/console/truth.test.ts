import { expect } from 'vitest';
import { runSql } from '../servers/index.js';
import { button, eventually, figure, stockUp, test } from './fixtures.js';

test('the live rates go away when the service stops answering', async ({ open }) => {
  const page = await open('#/live');
  await page.getByText('Commands per second').waitFor();
  await page.route(/console\/figures/, () => {});
  await page.getByText('The service did not answer.').waitFor({ timeout: 20_000 });
  expect(await page.locator('.tile').count()).toBe(0);
});

test('a damaged item is told as damaged, and not as a database that is out of reach', async ({ open, service }) => {
  await stockUp(service.stock, 'damaged', 5);
  await service.stock.deduct({ id: 'torn', holdSeconds: 600, lines: [{ sku: 'damaged', quantity: 2 }] });
  const page = await open('#/deductions?id=torn');
  await button(page, 'Confirm').click();
  await runSql(service.databaseUrl, "UPDATE lastunit_items SET held = 0 WHERE sku = 'damaged'");
  await page.getByRole('dialog').locator('[type=submit]').click();
  await eventually(() => page.getByRole('dialog').getByRole('alert').textContent()).toContain('audit --repair');
});

test('a sample sale that fails to start shows the tickets that the service has', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'sample-concert-ticket', 0);
  const page = await open('#/sale');
  await page.route(/v1\/adjustments/, (route) => route.abort());
  await button(page, 'Restock and run again').click();
  await page.getByText('The service did not answer.').waitFor();
  expect(await figure(page, 'Tickets left')).toBe('0');
});

test('the chart gives the level at the time under the pointer, and no time to come', async ({
  open,
  service: { stock },
}) => {
  await stockUp(stock, 'charted', 1);
  const page = await open('#/live', { timezoneId: 'UTC' });
  const at = (hour: number) => Date.UTC(2026, 0, 1, hour);
  const points = [
    { atMs: at(0), available: 100, held: 0 },
    { atMs: at(10), available: 7, held: 0 },
  ];
  await page.route(/console\/levels/, (route) => route.fulfill({ json: { points, stride: 1, nowMs: at(10) + 5000 } }));
  await page.evaluate("location.hash = '#/item?sku=charted'");
  const plot = page.locator('.u-over');
  const legendAt = async (share: number) => {
    const { width } = (await plot.boundingBox()) as { width: number };
    await plot.hover({ position: { x: width * share, y: 50 } });
    return page.locator('.u-value').allTextContents();
  };
  await eventually(() => legendAt(0.15)).toEqual([expect.stringMatching(/^2026-01-01 01:3/), '100']);
  await eventually(() => legendAt(0.8)).toEqual([expect.stringMatching(/^2026-01-01 08:2/), '100']);
  await eventually(() => legendAt(0.995)).toEqual(['2026-01-01 10:00:05', '7']);
});
