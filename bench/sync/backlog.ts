import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { runSql } from '../../test/servers/index.js';
import { configFile, startCli } from '../../test/sync/fixtures.js';
import { allDerived, assertInStep, countIn, freshSetting, insertOrders, type Rig, type Setting } from './rig.js';

const ORDERS_PER_ROUTE = 100;
const ORDERS_PER_INSERT = 10_000;
const SAMPLE_MS = 200;
const WAIT_MS = 3_600_000;
const STAGES = 5;

export interface Drained {
  perSecond: number;
  /** The most resident memory that the process has had, by the end of each stage of the backlog. */
  peaksMb: number[];
}

async function drain(
  { program }: Rig,
  setting: Setting,
  command: 'capture' | 'apply',
  events: number,
): Promise<Drained> {
  const outcome = command === 'apply' ? 'applied' : 'captured';
  const running = await startCli(
    [command, configFile(setting.config), '--metrics-port', '0'],
    /following|joined/,
    {},
    program,
  );
  const url = `http://127.0.0.1:${/"port":(\d+)/.exec(running.output())?.[1]}/metrics`;
  const startMs = performance.now();
  const peaksMb: number[] = [];
  while (peaksMb.length < STAGES) {
    if (performance.now() > startMs + WAIT_MS) throw new Error(`sync ${command} did not finish:\n${running.output()}`);
    await sleep(SAMPLE_MS);
    const done = countIn(await (await fetch(url)).text(), outcome);
    if (done >= events) await allDerived(setting.targetUrl);
    const peakKb = Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${running.pid}/status`, 'utf8'))?.[1]);
    while (peaksMb.length < Math.floor(Math.min(1, done / events) * STAGES)) peaksMb.push(peakKb / 1024);
  }
  const perSecond = (events / (performance.now() - startMs)) * 1000;
  if (command === 'apply') await assertInStep(setting, 'sync apply');
  await running.stop();
  return { perSecond, peaksMb };
}

/** Lets orders pile up in the binlog, has `capture` move them all to Kafka, and only then starts `apply`. */
export async function measureBacklog(rig: Rig, orders: number): Promise<Record<string, Drained>> {
  const routes = Math.ceil(orders / ORDERS_PER_ROUTE);
  const setting = await freshSetting(rig, routes);
  await (await startCli(['capture', configFile(setting.config)], /following/, {}, rig.program)).stop();
  for (let first = 1; first <= orders; first += ORDERS_PER_INSERT) {
    await runSql(setting.sourceUrl, insertOrders(first, Math.min(orders, first + ORDERS_PER_INSERT - 1), routes));
  }
  return {
    capture: await drain(rig, setting, 'capture', orders),
    apply: await drain(rig, setting, 'apply', orders + routes),
  };
}
