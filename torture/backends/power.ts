import { dirname } from 'node:path';
import { createDatabase, type DatabaseKind, mountDisk, startOnDisk } from '../../test/servers/index.js';
import { fault } from '../faults.js';
import type { Backend } from './backend.js';

export const POWER_CUT = 'power cut';

/** A database on a disk that loses all that was not flushed. */
export async function startWithPowerCuts(kind: DatabaseKind): Promise<Backend> {
  if (kind === 'sqlite') {
    const { url } = await createDatabase(kind);
    const sharedDisk = await mountDisk(dirname(url.slice('sqlite:'.length)));
    return { url, sharedDisk, faults: [], pauseMs: 3000, stop: () => sharedDisk.remove() };
  }
  const server = await startOnDisk(kind);
  return {
    url: (await server.createDatabase()).url,
    faults: [fault(POWER_CUT, 1, () => server.cutPower())],
    pauseMs: 4000,
    stop: server.remove,
  };
}
