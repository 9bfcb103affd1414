import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { compare, type Ratio, type RatioOptions } from './ratios.js';
import { type Server, withService } from './server-process.js';

const BATCH_COMMANDS = 10_000;
const BATCH_NUMBER = '#######';
const command = (index: number): string =>
  `{"type":"deduct","id":"${BATCH_NUMBER}-${index}","lines":[{"sku":"hot","quantity":1}]}`;
const TEMPLATE = Buffer.from(`{"commands":[${Array.from({ length: BATCH_COMMANDS }, (_, index) => command(index))}]}`);
const NUMBER_OFFSETS = [...TEMPLATE.toString().matchAll(new RegExp(BATCH_NUMBER, 'g'))].map(({ index }) => index);

let batches = 1e6;

/** The sender shares the cores with the service, so it writes new ids into a copy, and serialises nothing. */
function newBatch(): Buffer {
  const [body, digits] = [Buffer.from(TEMPLATE), Buffer.from(String(batches++))];
  for (const offset of NUMBER_OFFSETS) body.set(digits, offset);
  return body;
}

interface Flood {
  seconds: number;
  connections: number;
  offeredPerSecond?: number;
}

/** Sends the largest batches, at a given rate of orders or as fast as they are answered. */
export async function flood({ url }: Server, { seconds, connections, offeredPerSecond = Infinity }: Flood) {
  const pool = new Pool(url, { connections });
  const totals = { sold: 0, shed: 0 };
  const startMs = performance.now();
  let offered = 0;
  async function send(): Promise<void> {
    for (;;) {
      const dueMs = startMs + (1000 * offered) / offeredPerSecond;
      if (Math.max(dueMs, performance.now()) >= startMs + seconds * 1000) return;
      offered += BATCH_COMMANDS;
      await sleep(Math.max(0, dueMs - performance.now()));
      const { body } = await pool.request({ method: 'POST', path: '/v1/batch', body: newBatch() });
      const answer = (await body.json()) as { code?: string; results?: { code?: string }[] };
      for (const { code } of answer.results ?? Array(BATCH_COMMANDS).fill(answer)) {
        if (code !== undefined && code !== 'overloaded') throw new Error(`A command got ${code}`);
        totals[code ? 'shed' : 'sold']++;
      }
    }
  }
  await Promise.all(Array.from({ length: connections }, send));
  const tookSeconds = (performance.now() - startMs) / 1000;
  await pool.close();
  return { ...totals, perSecond: totals.sold / tookSeconds, offeredPerSecond: offered / tookSeconds };
}

/** Sales while ten times the capacity is offered. The capacity is the rate with two batches out, which both fit. */
export function measureTenfold({ seconds = 5, runs = 3 }: RatioOptions = {}): Promise<Ratio> {
  return withService(async (server) => {
    let capacity = (await flood(server, { seconds: 2, connections: 2 })).perSecond;
    return compare(
      runs,
      async () => {
        capacity = (await flood(server, { seconds, connections: 2 })).perSecond;
        return capacity;
      },
      async () => {
        const run = await flood(server, { seconds, connections: 64, offeredPerSecond: 10 * capacity });
        console.error(`Offered ${(run.offeredPerSecond / capacity).toFixed(1)}x of the capacity`);
        return run.perSecond;
      },
    );
  });
}
