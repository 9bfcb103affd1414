import { createDatabase, type DatabaseKind, startDatabase, startPgBouncer } from '../../test/servers/index.js';
import { fault } from '../faults.js';
import { type Backend, crashDatabase } from './backend.js';

export async function startSingle(kind: DatabaseKind): Promise<Backend> {
  if (kind === 'sqlite') return { url: (await createDatabase(kind)).url, faults: [], stop: async () => {} };
  const server = await startDatabase(kind);
  const { url } = await server.createDatabase();
  return { url, faults: [fault('SIGKILL of the database', 1, () => crashDatabase(server))], stop: () => server.stop() };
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
