import { spawnSync } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { createDatabase, serverKinds, startProxy, until } from '../servers/index.js';
import { holdWriteLock, MAIN, order, serve } from './running-service.js';

async function stocked(options?: Parameters<typeof serve>[0]) {
  const service = await serve(options);
  onTestFinished(() => service.stop());
  await service.stock('mug', 100);
  return service;
}

test('SIGTERM refuses new connections, answers what was accepted, and exits with 0', async () => {
  const service = await stocked();
  const release = await holdWriteLock(service.db);
  const replies = Array.from({ length: 20 }, (_, index) => service.ask('/v1/deductions', order(`o${index}`, 'mug')));
  await service.untilWaiting(20);
  process.kill(service.pid, 'SIGTERM');
  await until('the port to close', () =>
    service.ask('/readyz').then(
      () => false,
      (error) => error.code === 'ECONNREFUSED',
    ),
  );
  process.kill(service.pid, 'SIGINT');
  await release();
  for (const reply of await Promise.all(replies)) {
    expect(reply).toMatchObject({ status: 201, headers: { connection: 'close' } });
  }
  expect(await service.exited()).toBe(0);
  const next = await serve({ db: service.db });
  expect(await next.available('mug')).toBe(80);
  await next.stop();
});

test('past --waiting-max the answer is overloaded, while those before it still wait', async () => {
  const service = await stocked({ env: { LASTUNIT_WAITING_MAX: '3' } });
  const release = await holdWriteLock(service.db);
  const waiting = ['a', 'b', 'c'].map((id) => service.ask('/v1/deductions', order(id, 'mug')));
  await service.untilWaiting(3);
  expect(await service.ask('/v1/deductions', order('d', 'mug'))).toMatchObject({
    status: 503,
    headers: { 'retry-after': '1' },
    body: { code: 'overloaded' },
  });
  await release();
  expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual([201, 201, 201]);
  expect(await service.available('mug')).toBe(97);
});

test('a large batch that has no room is refused before it is parsed, and one that fits is taken', async () => {
  const service = await stocked({ env: { LASTUNIT_WAITING_MAX: '3' } });
  const batch = (...ids: string[]) =>
    JSON.stringify({ commands: ids.map((id) => ({ type: 'deduct', ...order(id, 'mug') })) }).padEnd(70_000);
  const release = await holdWriteLock(service.db);
  const waiting = [service.ask('/v1/batch', batch('a'))];
  await service.untilWaiting(1);
  expect((await service.ask('/v1/batch', `${batch('b', 'c', 'd')} not JSON`)).body.code).toBe('overloaded');
  waiting.push(service.ask('/v1/batch', batch('b', 'c')));
  await service.untilWaiting(3);
  await release();
  await Promise.all(waiting);
  expect(await service.available('mug')).toBe(97);
});

test('large bodies are shed while others wait, and their room comes back', async () => {
  const service = await stocked();
  const large = (id: string) => service.ask('/v1/deductions', JSON.stringify(order(id, 'mug')).padEnd(8_000_000));
  const release = await holdWriteLock(service.db);
  const waiting = [large('a')];
  await service.untilWaiting(1);
  waiting.push(large('b'));
  await service.untilWaiting(2);
  expect((await large('c')).body.code).toBe('overloaded');
  await release();
  await Promise.all(waiting);
  for (const id of ['c', 'd', 'e']) expect((await large(id)).status).toBe(201);
});

test("a call ends at its own deadline or at the service's, whichever is sooner", async () => {
  const service = await stocked({ args: ['--deadline-ms', '1500'] });
  const release = await holdWriteLock(service.db);
  const ended: string[] = [];
  const asking = ['600000', '50'].map(async (ms) => {
    const reply = await service.ask('/v1/deductions', order(ms, 'mug'), { 'lastunit-deadline-ms': ms });
    ended.push(`${ms} ${reply.body.code}`);
  });
  await Promise.all(asking);
  await release();
  expect(ended).toEqual(['50 unavailable', '600000 unavailable']);
  expect(await service.available('mug')).toBe(100);
});

test.each(serverKinds)('while %s is away the service is alive and not ready, and then it recovers', async (kind) => {
  const database = await createDatabase(kind);
  const proxy = await startProxy(database.url);
  const service = await stocked({ db: proxy.url });
  proxy.refusing = true;
  proxy.cutAll();
  const [ready, alive, sale] = await Promise.all([
    service.ask('/readyz'),
    service.ask('/healthz'),
    service.ask('/v1/deductions', order('a', 'mug'), { 'lastunit-deadline-ms': '1000' }),
  ]);
  expect([ready.status, alive.status, sale.status]).toEqual([503, 200, 503]);
  expect(sale.body.message).toMatch(/database/i);
  proxy.refusing = false;
  await until('readiness', async () => (await service.ask('/readyz')).status === 200);
  expect((await service.ask('/v1/deductions', order('a', 'mug'))).status).toBe(201);
  await service.stop();
  await proxy.close();
  await database.drop();
});

test('metrics count commands by outcome and name no SKU, and the log has errors by request id', async () => {
  const service = await stocked();
  const commands = [order('a', 'mug'), order('a', 'mug'), order('b', 'mug', 500)].map((each) => ({
    type: 'deduct',
    ...each,
  }));
  await service.ask('/v1/batch', { commands: [...commands, { type: 'mug"\n' }] });
  const sale = await service.ask('/v1/deductions', order('c', 'mug'));
  const bad = await service.ask('/v1/deductions', '{', { 'x-request-id': 'trace-1' });

  const count = (outcome: string) => service.metric(`commands_total{type="deduct",outcome="${outcome}"}`);
  expect(await Promise.all(['ok', 'replayed', 'insufficient_stock', 'invalid_request'].map(count))).toEqual([
    2, 1, 1, 1,
  ]);
  expect(await service.metric('command_duration_seconds_bucket{type="deduct",le="+Inf"}')).toBe(5);
  expect(await service.metric('transactions_total')).toBeGreaterThan(0);
  const { text } = await service.ask('/metrics');
  expect(text).not.toContain('mug');
  expect(text).toMatch(/^process_resident_memory_bytes \d+$/m);
  for (const line of text.split('\n')) expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? \S+|)$/);

  expect(bad.headers['x-request-id']).toBe('trace-1');
  expect(service.log()).toContainEqual(expect.objectContaining({ requestId: 'trace-1', status: 400, level: 'info' }));
  expect(service.output()).not.toContain(`"${sale.headers['x-request-id']}"`);
});

test('a port in use, a bad replica and a bad cache are each exit status 2, with the cause', async () => {
  const service = await stocked();
  for (const [args, message] of [
    [['--port', new URL(service.url).port], /EADDRINUSE.*--port/],
    [['--port', '0', '--replica', 'nonsense'], /replica|URL/i],
    [['--port', '0', '--cache', 'nonsense'], /cache/i],
  ] as const) {
    const run = spawnSync(process.execPath, [MAIN, 'serve', '--db', service.db, ...args], { timeout: 30_000 });
    expect([run.status, String(run.stderr)]).toEqual([2, expect.stringMatching(message)]);
  }
});
