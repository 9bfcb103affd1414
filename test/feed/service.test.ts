import { connect } from 'lastunit/client';
import { expect, onTestFinished, test } from 'vitest';
import { commandsOn } from '../cli/run.js';
import { serve } from '../http/running-service.js';
import { startProxy, until } from '../servers/index.js';
import { ending, stocked } from '../stock/fixture.js';

test("a wait over HTTP outlasts the deadline, and holds up neither the client's close nor a shutdown", async () => {
  const service = await serve({ args: ['--deadline-ms', '1000'] });
  const proxy = await startProxy(service.url);
  onTestFinished(async () => void (await Promise.all([service.stop(), proxy.close()])));
  const [leaving, staying] = [connect({ url: proxy.url }), connect({ url: proxy.url, deadlineMs: 1000 })];
  onTestFinished(() => staying.close());
  const [left, stayed] = [ending(leaving.events({ waitMs: 30_000 })), staying.events({ waitMs: 30_000 })];
  expect(await staying.events({ waitMs: 1200 })).toEqual({ items: [], next: '0' });
  await leaving.close();
  expect(await left).toMatchObject({ code: 'unavailable', message: 'The client is closed' });
  await service.stop();
  expect([await stayed, await service.exited()]).toEqual([{ items: [], next: '0' }, 0]);
});

test('the command line lists events, and follows them until it is interrupted', async () => {
  const { url, stock, shop } = await stocked('sqlite', { mug: 2 });
  const { text, json } = commandsOn(url);
  expect(await json('events')).toEqual({ status: 0, ...(await stock.events()) });
  expect(await json('events --cursor now')).toEqual({ status: 0, items: [], next: '2' });
  const { stdout } = await text('events --limit 1');
  expect(stdout).toMatch(/^1 +\S+Z +item\.changed +"mug": 2 available, 0 held, version 1\n$/);

  const following = text('events --follow --json --cursor 1');
  let printed = '';
  following.child.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  await until('the first line', () => printed);
  await shop.take('all', { mug: 2 });
  await until('the sale', () => printed.includes('sold_out'));
  following.child.kill('SIGINT');
  expect((await following).status).toBe(0);
  const lines = printed.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual((await stock.events({ cursor: '1' })).items);
});
