import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { runSql } from '../../test/servers/index.js';
import { configFile, rowsOf, startCli } from '../../test/sync/fixtures.js';
import { allDerived, assertInStep, countIn, freshSetting, insertOrders, type Rig, type Setting } from './rig.js';

const ORDERS_PER_ROUTE = 100;
const ORDERS_PER_INSERT = 10_000;
const SAMPLE_MS = 200;
const WAIT_MS = 3_600_000;

export interface Drained {
  events: number;
  ms: number;
  /** The most resident memory that the process had. */
  peakMb: number;
  /** What the target's server was sent, and what it sent back. */
  statements: number;
  rowsRead: number;
}

async function countersOf({ targetUrl }: Setting): Promise<number[]> {
  const status = await rowsOf(targetUrl, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Questions', 'Rows_sent')");
  return status.map(({ Value }) => Number(Value));
}

/** Runs a command until it has done at least this many events. `isLast` waits for the target to hold them too. */
async function drain(
  program: string,
  setting: Setting,
  command: 'capture' | 'apply',
  { least, isLast = false }: { least: number; isLast?: boolean },
): Promise<Drained> {
  const args = [command, configFile(setting.config), '--metrics-port', '0'];
  const before = await countersOf(setting);
  const running = await startCli(args, /following|joined/, {}, program);
  const url = `http://127.0.0.1:${/"port":(\d+)/.exec(running.output())?.[1]}/metrics`;
  const startMs = performance.now();
  let events = 0;
  while (!(events >= least)) {
    if (performance.now() > startMs + WAIT_MS) throw new Error(`sync ${command} did not finish:\n${running.output()}`);
    await sleep(SAMPLE_MS);
    events = countIn(await (await fetch(url)).text(), command === 'apply' ? 'applied' : 'captured');
  }
  if (isLast) await allDerived(setting.targetUrl);
  const ms = performance.now() - startMs;
  const [statements, rowsRead] = (await countersOf(setting)).map((count, index) => count - before[index]);
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${running.pid}/status`, 'utf8'))?.[1]);
  await running.stop();
  return { events, ms, peakMb: peakKb / 1024, statements, rowsRead };
}

const together = (first: Drained, second: Drained): Drained => ({
  events: first.events + second.events,
  ms: first.ms + second.ms,
  peakMb: Math.max(first.peakMb, second.peakMb),
  statements: first.statements + second.statements,
  rowsRead: first.rowsRead + second.rowsRead,
});

export interface Backlog {
  capture: Drained;
  apply: Drained;
  sampled?: Drained;
}

/**
 * Lets orders pile up in the binlog, has `capture` move them all to Kafka, and only then starts `apply`.
 * With `sample`, another release applies that many events from the middle, where the groups have their average size.
 */
export async function measureBacklog(
  rig: Rig,
  orders: number,
  sample?: { program: string; events: number },
): Promise<Backlog> {
  const routes = Math.ceil(orders / ORDERS_PER_ROUTE);
  const setting = await freshSetting(rig, routes);
  await (await startCli(['capture', configFile(setting.config)], /following/, {}, rig.program)).stop();
  for (let first = 1; first <= orders; first += ORDERS_PER_INSERT) {
    await runSql(setting.sourceUrl, insertOrders(first, Math.min(orders, first + ORDERS_PER_INSERT - 1), routes));
  }
  const capture = await drain(rig.program, setting, 'capture', { least: orders });
  const finish = async (): Promise<Drained> => {
    const [{ stored }] = await rowsOf(setting.targetUrl, 'SELECT COUNT(*) AS stored FROM lastunit_sync_images');
    const least = orders + routes - Number(stored);
    const drained = await drain(rig.program, setting, 'apply', { least, isLast: true });
    await assertInStep(setting, 'sync apply');
    return drained;
  };
  if (!sample) return { capture, apply: await finish() };
  const first = await drain(rig.program, setting, 'apply', { least: orders / 2 - sample.events });
  const sampled = await drain(sample.program, setting, 'apply', { least: sample.events });
  return { capture, apply: together(first, await finish()), sampled };
}
