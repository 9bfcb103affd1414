import { expect } from 'vitest';
import { button, eventually, test } from '../console/fixtures.js';

test('/docs shows every route and can call one, with nothing from elsewhere', async ({ open, service }) => {
  const { paths } = await (await fetch(`${service.url}/openapi.json`)).json();
  const page = await open('docs');
  const shown = () => page.locator('[data-path]').evaluateAll((all: any[]) => all.map((each) => each.dataset.path));
  await eventually(async () => new Set(await shown())).toEqual(new Set(Object.keys(paths)));

  await page.locator('[data-path="/v1/adjustments"]').click();
  await button(page, 'Try it out').click();
  await button(page, 'Execute').click();
  await page.locator('.live-responses-table').getByText('201').first().waitFor();
  expect((await service.stock.get({ sku: 'mug' }))?.available).toBe(100);
});
