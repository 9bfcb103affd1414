import { openSync } from 'lastunit/sync';
import { expect, onTestFinished } from 'vitest';
import { createDatabase, type DatabaseKind, type DatabaseServer, runSql } from '../servers/index.js';
import { fileWith, OUTBOUND, ROUTING, recordingLog } from './fixtures.js';

// What these make lasts until the end of the test.

export async function newTarget(kind: DatabaseKind = 'sqlite', statements = OUTBOUND) {
  const { url, drop } = await createDatabase(kind);
  onTestFinished(drop, 60_000);
  await runSql(url, ...statements);
  return url;
}

export async function newSource(server: DatabaseServer, statements = ROUTING) {
  const { url } = await server.createDatabase();
  await runSql(url, ...statements);
  return url;
}

export async function open(config: any, options: object = {}) {
  const log = recordingLog();
  const sync = await openSync(config, { log, ...options });
  onTestFinished(() => sync.close(), 60_000);
  const start = (name: 'run' | 'capture' | 'apply') => {
    const controller = new AbortController();
    const done = sync[name]({ signal: controller.signal });
    done.catch((error) => log.warn({}, `ended: ${error.message}`));
    const stop = () => {
      controller.abort();
      return done;
    };
    return { done, stop };
  };
  return Object.assign(sync, { log, start, take: (...lines: string[]) => sync.applyFile(fileWith(lines)) });
}

export const eventually = <Value>(read: () => Value | Promise<Value>) =>
  expect.poll(read, { timeout: 90_000, interval: 100 });

/** Starts `run`, and waits until the source's log is being followed. */
export async function following(sync: Awaited<ReturnType<typeof open>>) {
  const follows = () => sync.log.text().split('following').length;
  const before = follows();
  const run = sync.start('run');
  await Promise.race([run.done, eventually(follows).toBeGreaterThan(before)]);
  return run;
}
