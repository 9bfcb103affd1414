import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import {
  type DatabaseServer,
  databasePrograms,
  killDatabase,
  pathOf,
  runSql,
  startDatabase,
  startProxy,
  type TcpProxy,
  until,
} from '../../test/servers/index.js';
import { fault } from '../faults.js';
import type { Random } from '../random.js';
import { startAddress } from './address.js';
import type { Backend } from './backend.js';

interface Pair {
  primary: DatabaseServer;
  standby: DatabaseServer;
  /** What the standby receives through. */
  link: TcpProxy;
}

/** Resolves once the primary's commits wait for its new standby. */
async function pairOf(primary: DatabaseServer): Promise<Pair> {
  const backup = join(dirname(realpathSync(pathOf(databasePrograms.postgres))), 'pg_basebackup');
  const link = await startProxy(primary.url);
  const standby = await startDatabase('postgres', {
    args: [`--primary_conninfo=${link.url}`],
    async prepare({ dataDir }) {
      await rm(dataDir, { recursive: true });
      await promisify(execFile)(backup, ['-d', primary.url, '-D', dataDir, '-R', '--checkpoint=fast', '--no-sync']);
    },
  });
  await runSql(primary.url, `ALTER SYSTEM SET synchronous_standby_names = '*'`, 'SELECT pg_reload_conf()');
  const [{ lsn }] = await runSql(primary.url, 'SELECT pg_current_wal_lsn() AS lsn');
  const proof = `SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= '${lsn}'`;
  await until('the standby to be synchronous', async () => (await runSql(primary.url, proof)).length > 0);
  return { primary, standby, link };
}

/** PostgreSQL with a synchronous standby, at an address that follows the primary. */
export async function startWithStandby(): Promise<Backend> {
  let pair = await pairOf(await startDatabase('postgres'));
  const address = await startAddress((await pair.primary.createDatabase()).url);

  /** The primary is cut off first, so that it dies with commits which its standby never got. */
  async function failOver(random: Random): Promise<boolean> {
    const { primary, standby, link } = pair;
    link.freeze();
    await sleep(random.pick([300, 800, 2500]));
    await killDatabase(primary);
    await link.close();
    // The address moves before the promotion, so the services meet a read-only server.
    address.moveTo(standby.port);
    await sleep(random.between(50, 300));
    await runSql(standby.url, 'ALTER SYSTEM RESET synchronous_standby_names', 'SELECT pg_reload_conf()');
    await runSql(standby.url, 'SELECT pg_promote()');
    await rm(primary.dataDir, { recursive: true });
    pair = await pairOf(standby);
    return true;
  }

  return {
    url: address.url,
    faults: [fault('failover to the synchronous standby', 1, failOver)],
    async stop() {
      address.close();
      await Promise.all([pair.primary.kill(), pair.standby.kill(), pair.link.close()]);
    },
  };
}
