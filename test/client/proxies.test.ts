import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { connect } from 'lastunit/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { order, type RunningService, serve } from '../http/running-service.js';
import { gateway } from './gateway.js';

let service: RunningService;
beforeAll(async () => {
  service = await serve();
});
afterAll(() => service.stop());

test("a proxy's limit on bodies fails only the command that is over it by itself", async () => {
  await service.stock('mug', 1000);
  let refused = 0;
  const url = await gateway(async (incoming, response) => {
    const body = await buffer(incoming);
    if (body.length > 4000) {
      refused++;
      response.writeHead(413).end('<h1>Request Entity Too Large</h1>\n');
      return;
    }
    const { method, url: path, headers } = incoming;
    request(service.url, { method, path, headers }, (answer) => answer.pipe(response)).end(body);
  });
  const stock = connect({ url });
  const rush = (name: string) =>
    Promise.all(Array.from({ length: 300 }, (_, index) => stock.deduct(order(`${name}-${index}`, 'mug'))));
  const huge = stock.deduct({ id: 'huge', lines: Array(200).fill({ sku: 'mug', quantity: 1 }) }).catch((e) => e);
  expect(await rush('first')).toMatchObject(Array(300).fill({ ok: true, replayed: false }));
  expect(await huge).toMatchObject({ code: 'too_large', message: expect.stringMatching(/413.*proxy.*limit/) });

  refused = 0;
  await rush('second');
  expect([refused, await service.available('mug')]).toEqual([0, 400]);
  await stock.close();
});

test('a streamed answer asks nginx not to hold its lines back', async () => {
  const commands = [{ type: 'cancel', id: 'streamed' }];
  const { headers } = await service.ask('/v1/batch', { commands }, { accept: 'application/x-ndjson' });
  expect(headers['x-accel-buffering']).toBe('no');
});

test('a packed result is shorter, and the same as one from behind a proxy that drops the header', async () => {
  await service.stock('cup', 100);
  const direct = connect({ url: service.url });
  const line = (quantity: number) => [{ sku: 'cup', quantity }];
  await direct.deduct({
    id: 'rich',
    lines: line(5),
    owner: 'o',
    holdSeconds: 600,
    shipLater: true,
    metadata: { a: 'b' },
  });
  await direct.deduct(order('between', 'cup'));
  await direct.amend({ deductionId: 'rich', id: 'more', lines: line(9) });
  await direct.confirm({ id: 'rich' });
  await direct.ship({ deductionId: 'rich', id: 'parcel', lines: line(3) });
  await direct.giveBack({ deductionId: 'rich', id: 'back', lines: line(1) });
  const { returns, amendments, shipments, ...deduction } = await direct.getDeduction({ id: 'rich' });
  expect(deduction.lines[0]).toMatchObject({ returned: 1, shipped: 3, serials: expect.any(Array) });
  await direct.close();

  const lengths: number[] = [];
  for (const drops of [false, true]) {
    const url = await gateway((incoming, response) => {
      const { method, url: path, headers } = incoming;
      if (drops) delete headers['lastunit-packed'];
      const pass = async (answer) =>
        response.end(await buffer(answer).then((body) => lengths.push(body.length) && body));
      incoming.pipe(request(service.url, { method, path, headers }, pass));
    });
    const stock = connect({ url });
    expect(await stock.confirm({ id: 'rich' })).toStrictEqual({ ok: true, replayed: true, deduction });
    await stock.close();
  }
  expect(lengths[0]).toBeLessThan(lengths[1] * 0.6);
});
