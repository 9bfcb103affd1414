import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../servers/index.js';
import { order, type RunningService, serve } from './running-service.js';

const MIB = 1024 * 1024;

async function shop(requestTimeoutMs = 600_000) {
  const service = await serve({ args: ['--request-timeout-ms', String(requestTimeoutMs)] });
  onTestFinished(() => service.kill());
  await service.stock('mug', 1_000_000);
  return service;
}

/** Sends a request, or the start of one, and reads nothing. */
async function post(service: RunningService, path: string, body: string, length = body.length, more = '') {
  const socket = connect(Number(new URL(service.url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const head = `POST ${path} HTTP/1.1\r\nhost: localhost\r\n${more}content-length: ${length}\r\n\r\n`;
  await new Promise((resolve) => socket.write(head + body, resolve));
  return socket;
}

const answered = (socket: Socket) => until('an answer to begin', () => socket.bytesRead > 0);
const sell = async (service: RunningService, id: string) =>
  (await service.ask('/v1/deductions', order(id, 'mug'))).status;
const cutOffs = (service: RunningService) => service.log().filter(({ msg }) => /had not read its answer/.test(msg));

/** Gives a batch whose answer is about 20 MB, since each confirm repeats the whole cart. */
async function largeAnswer(service: RunningService) {
  const skus = Array.from({ length: 1000 }, (_, index) => String(index).padEnd(128, 'x'));
  await service.ask('/v1/adjustments', { id: 'many', lines: skus.map((sku) => ({ sku, delta: 1 })) });
  await service.ask('/v1/deductions', { id: 'cart', lines: skus.map((sku) => ({ sku, quantity: 1 })) });
  return JSON.stringify({ commands: Array(105).fill({ type: 'confirm', id: 'cart' }) });
}

test.each([
  ['large', [8 * MIB - 1, 8 * MIB - 1, 62 * 1024]],
  ['small', Array(600).fill(31 * 1024)],
])('sales go on while %s uploads have stalled, and a large body gets their room', async (_, sizes) => {
  const service = await shop();
  for (const size of sizes) {
    await post(service, '/v1/batch', ' '.repeat(size), size + 1);
    // A round trip lets the service read what was sent.
    await service.ask('/healthz');
  }
  for (let sale = 0; sale < 20; sale++) {
    const padded = JSON.stringify(order(`sale-${sale}`, 'mug')).padEnd(30_000);
    expect((await service.ask('/v1/deductions', padded)).status).toBe(201);
  }
  const large = JSON.stringify(order('large', 'mug')).padEnd(8 * MIB);
  await until('room for a large body', async () => (await service.ask('/v1/deductions', large)).status === 201, 20_000);
});

test.each([
  ['whole', ''],
  ['streamed', 'accept: application/x-ndjson\r\n'],
])('twenty callers that never read a %s answer of 20 MB stop no sale, and memory is bounded', async (_, accept) => {
  const service = await shop();
  const batch = await largeAnswer(service);
  for (let caller = 0; caller < 20; caller++) {
    await answered(await post(service, '/v1/batch', batch, batch.length, accept));
    expect(await sell(service, `sale-${caller}`)).toBe(201);
  }
  expect(cutOffs(service).length).toBeGreaterThanOrEqual(16);
  if (process.platform === 'linux') {
    const peakKib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, 'utf8'))?.[1]);
    expect(peakKib * 1024).toBeLessThan(400e6);
  }
  expect((await service.ask('/v1/batch', batch)).text.length).toBeGreaterThan(19e6);
});

test('a caller that takes nothing is disconnected, and one that reads is not', async () => {
  const service = await shop(1500);
  const batch = await largeAnswer(service);
  for (let reader = 0; reader < 4; reader++) expect((await service.ask('/v1/batch', batch)).status).toBe(200);
  expect(cutOffs(service)).toEqual([]);

  const socket = await post(service, '/v1/batch', batch);
  await until('the cut-off', () => cutOffs(service).length === 1);
  await new Promise((resolve) => socket.on('close', resolve).resume());
  expect(socket.bytesRead).toBeLessThan(19e6);
});
