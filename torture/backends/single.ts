import { setTimeout as sleep } from 'node:timers/promises';
import {
  crashDatabase,
  createDatabase,
  type DatabaseKind,
  movableClock,
  runSql,
  startDatabase,
  startPgBouncer,
} from '../../test/servers/index.js';
import { fault } from '../faults.js';
import type { Backend } from './backend.js';

export async function startSingle(kind: DatabaseKind): Promise<Backend> {
  if (kind === 'sqlite') return { url: (await createDatabase(kind)).url, faults: [], stop: async () => {} };
  const server = await startDatabase(kind);
  const { url } = await server.createDatabase();
  return { url, faults: [fault('SIGKILL of the database', 1, () => crashDatabase(server))], stop: () => server.stop() };
}

/** How far from the true time the database's clock may be put. The small steps fall inside a hold or a pruning's age. */
const OFFSETS_SECONDS = [-3600, -20, -3, -1, 0, 0.3, 2, 20, 3600];
const END_LOCK_WAITS = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'`;

/** A database with a wall clock that jumps both ways. SQLite's is that of the processes which open it. */
export async function startWithClock(kind: DatabaseKind): Promise<Backend> {
  const clock = movableClock();
  const server = kind === 'sqlite' ? undefined : await startDatabase(kind, { env: clock.env });
  let offsetSeconds = 0;
  const jump = fault("jump of the database's clock", 1, async (random) => {
    const before = offsetSeconds;
    offsetSeconds = random.pick(OFFSETS_SECONDS);
    clock.set(offsetSeconds);
    // The step of "The database's clock" in docs/operations.md: these waits have lost their time-outs.
    if (server?.kind === 'postgres' && offsetSeconds < before)
      await sleep(50).then(() => runSql(server.url, END_LOCK_WAITS));
    return true;
  });
  return {
    url: (await (server?.createDatabase() ?? createDatabase(kind))).url,
    env: server ? undefined : clock.env,
    faults: [jump],
    pauseMs: 1500,
    // A hold that was made while the clock was ahead is due only when the clock gets there again.
    settle: () => clock.set(Math.max(...OFFSETS_SECONDS)),
    stop: async () => server?.stop(),
  };
}

/** PostgreSQL behind PgBouncer in transaction mode, with fewer server connections than its clients have. */
export async function startPooled(): Promise<Backend> {
  const server = await startDatabase('postgres');
  const { url } = await server.createDatabase();
  const pooler = await startPgBouncer({ serverUrl: url, poolSize: 12 });
  const restartPooler = (): Promise<boolean> =>
    pooler
      .kill()
      .then(() => pooler.restart())
      .then(() => true);
  return {
    url: pooler.through(url),
    faults: [
      fault('SIGKILL of PgBouncer', 2, restartPooler),
      // PgBouncer would otherwise turn everybody away for 15 s after a failed login.
      fault('SIGKILL of the database', 1, () => crashDatabase(server).then(restartPooler)),
    ],
    stop: () => pooler.kill().then(() => server.stop()),
  };
}
