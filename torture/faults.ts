// Each fault ends with its damage undone, and tells whether it struck. One that found nothing to strike is not counted.
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import type { Fault as ProxyFault, RedisServer, TcpProxy } from '../test/servers/index.js';
import { COMMITTING } from './checker/tables.js';
import type { Cluster } from './cluster.js';
import type { Random } from './random.js';
import type { Service } from './service.js';

const run = promisify(execFile);
const TRAP_WAIT_MS = 700;
/** The engine has the database end a transaction that stands idle for 10 s. */
const LONG_FREEZE_MS = 11_000;

export interface Fault {
  name: string;
  weight: number;
  strike(random: Random): Promise<boolean>;
}

export const fault = (name: string, weight: number, strike: Fault['strike']): Fault => ({ name, weight, strike });

/** Strikes the next chunk that matches, if one comes soon. */
export async function trap(proxy: TcpProxy, pattern: RegExp, how: ProxyFault, waitMs = TRAP_WAIT_MS): Promise<boolean> {
  let [armed, sprung] = [true, false];
  const matches = (bytes: Buffer): boolean => {
    if (armed && pattern.test(bytes.toString('latin1'))) sprung = true;
    return armed && sprung;
  };
  await Promise.race([proxy.once(matches, how), sleep(waitMs, undefined, { ref: false })]);
  armed = false;
  return sprung;
}

async function lasting(ms: number, begin: () => unknown, end: () => unknown): Promise<boolean> {
  await begin();
  await sleep(ms);
  await end();
  return true;
}

function freeze(service: Service, ms: number): Promise<boolean> {
  return lasting(
    ms,
    () => service.signal('SIGSTOP'),
    () => service.signal('SIGCONT'),
  );
}

function delay(proxy: TcpProxy, random: Random): Promise<boolean> {
  const setDelay = (delayMs: number) => () => Object.assign(proxy, { delayMs });
  return lasting(random.between(100, 400), setDelay(random.between(2, 40)), setDelay(0));
}

/** Holds the next matching chunk back, and delivers it after `meanwhile`. */
async function holdBack(proxy: TcpProxy, pattern: RegExp, meanwhile: () => Promise<unknown>): Promise<boolean> {
  const struck = await trap(proxy, pattern, 'freezeBefore');
  if (struck) await meanwhile();
  proxy.thaw();
  return struck;
}

function databaseLinkFaults(service: Service, link: TcpProxy, commit: RegExp): Fault[] {
  return [
    fault('database connection cut before COMMIT', 5, () => trap(link, commit, 'cutBefore')),
    fault('database connection cut during COMMIT', 3, () => trap(link, commit, 'cutAfter')),
    fault('database connection cut after COMMIT', 5, async () => {
      const struck = await trap(link, commit, 'dropReplies');
      if (struck) await sleep(40).then(link.cutAll);
      return struck;
    }),
    fault('COMMIT delivered after its service was killed', 1, async () => {
      const struck = await holdBack(link, commit, () => service.kill().then(() => sleep(100)));
      if (struck) await service.revive();
      return struck;
    }),
    fault('delay to the database', 3, (random) => delay(link, random)),
  ];
}

function redisLinkFaults(link: TcpProxy): Fault[] {
  return [
    fault('Redis connection cut around a script', 2, (random) =>
      trap(link, /eval/i, random.pick(['cutBefore', 'cutAfter'])),
    ),
    fault('delay to Redis', 1, (random) => holdBack(link, /eval/i, () => sleep(random.between(50, 400)))),
  ];
}

/** Past its file size limit a process's writes fail or fall short, as on a full disk, and no other file is touched. */
async function fillDisk({ server }: Service, random: Random): Promise<boolean> {
  const limit = (bytes: number | string) => () => run('prlimit', ['--pid', String(server.pid), `--fsize=${bytes}:`]);
  const logged = server.output().length;
  await lasting(random.between(200, 600), limit(logged + random.between(40_000, 400_000)), limit('unlimited'));
  return /disk/.test(server.output().slice(logged));
}

/** `commit` matches what the process sends to commit. */
export function serviceFaults(service: Service, commit: RegExp = COMMITTING): Fault[] {
  const { front, links } = service;
  return [
    fault('SIGKILL of a service', 2, async () => {
      await service.kill();
      await service.revive();
      return true;
    }),
    fault('SIGSTOP of a service', 3, (random) => freeze(service, random.between(30, 400))),
    fault('client connection cut before the request', 2, () => trap(front, /^POST/, 'cutBefore')),
    fault('client connection cut before the answer', 3, () => trap(front, /^POST/, 'cutAfter')),
    fault('request delivered late', 1, (random) => holdBack(front, /^POST/, () => sleep(random.pick([300, 2800])))),
    ...(links.database
      ? databaseLinkFaults(service, links.database, commit)
      : [fault('full disk', 6, (random) => fillDisk(service, random))]),
    ...(links.redis ? redisLinkFaults(links.redis) : []),
  ];
}

/** The service is stopped with its locks held and its COMMIT on the way, until the database gives up on it. */
export function longFreeze(service: Service, link: TcpProxy): Fault {
  return fault('SIGSTOP past the idle time-out', 1, () =>
    holdBack(link, COMMITTING, () => freeze(service, LONG_FREEZE_MS)),
  );
}

export async function tellRedis({ url }: RedisServer, command: string, ...args: string[]): Promise<unknown> {
  const client = new Redis(url);
  return client.call(command, ...args).finally(() => client.disconnect());
}

export function redisFaults({ redis }: Cluster): Fault[] {
  if (!redis) return [];
  return [
    fault('SIGKILL of Redis, back from an old snapshot', 3, (random) =>
      lasting(
        random.between(10, 200),
        () => tellRedis(redis, 'SAVE'),
        () => redis.kill().then(() => redis.restart()),
      ),
    ),
    fault('Redis wiped', 1, () => tellRedis(redis, 'FLUSHALL').then(() => true)),
  ];
}
