import { dirname } from 'node:path';
import { createDatabase, type DatabaseKind, type Disk, mountDisk, startDatabase } from '../../test/servers/index.js';
import { fault } from '../faults.js';
import { type Backend, crashDatabase } from './backend.js';

export const POWER_CUT = 'power cut';

/** A database on a disk that loses all that was not flushed. */
export async function startOnDisk(kind: DatabaseKind): Promise<Backend> {
  if (kind === 'sqlite') {
    const { url } = await createDatabase(kind);
    const sharedDisk = await mountDisk(dirname(url.slice('sqlite:'.length)));
    return { url, sharedDisk, faults: [], pauseMs: 3000, stop: () => sharedDisk.remove() };
  }
  let disk: Disk | undefined;
  const server = await startDatabase(kind, {
    async prepare({ dataDir }) {
      disk = await mountDisk(dataDir);
    },
  });
  return {
    url: (await server.createDatabase()).url,
    faults: [fault(POWER_CUT, 1, () => crashDatabase(server, disk))],
    pauseMs: 4000,
    stop: () => server.stop().then(disk?.remove),
  };
}
