import { setTimeout as sleep } from 'node:timers/promises';
import { startReplication } from '../../test/scaling/replication.js';
import { crashDatabase, killDatabase, runSql, type ServerKind } from '../../test/servers/index.js';
import { fault } from '../faults.js';
import { startAddress } from './address.js';
import type { Backend } from './backend.js';

/** MariaDB or MySQL with a semisynchronous replica. It fails over once, and from then on the new primary crashes. */
export async function startSemisync(kind: ServerKind): Promise<Backend> {
  const pair = await startReplication(kind);
  const address = await startAddress((await pair.createDatabase()).url);
  await pair.makeSynchronous();
  const backend: Backend = {
    url: address.url,
    faults: [
      fault('failover to the semisynchronous replica', 1, async (random) => {
        // The primary is cut off first, so that it dies with commits which its replica never got.
        await runSql(pair.replica.url, 'STOP REPLICA IO_THREAD');
        await sleep(random.pick([300, 800, 2500]));
        await killDatabase(pair.primary);
        await pair.promote();
        address.moveTo(pair.replica.port);
        backend.faults = [fault('SIGKILL of the database', 1, () => crashDatabase(pair.replica))];
        return true;
      }),
    ],
    async stop() {
      address.close();
      await pair.kill();
    },
  };
  return backend;
}
