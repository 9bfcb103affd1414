import { crashDatabase, type DatabaseServer, type DatabaseServerOptions, startDatabase } from './database-server.js';
import { type Disk, mountDisk } from './disk.js';
import type { ServerKind } from './recipes.js';

export interface ServerOnDisk extends DatabaseServer {
  disk: Disk;
  /** Kills it, loses all that it had not flushed, and starts it again. */
  cutPower(): Promise<boolean>;
  remove(): Promise<void>;
}

export async function startOnDisk(kind: ServerKind, options: DatabaseServerOptions = {}): Promise<ServerOnDisk> {
  let disk!: Disk;
  const server = await startDatabase(kind, {
    ...options,
    async prepare({ dataDir }) {
      disk = await mountDisk(dataDir);
    },
  });
  return Object.assign(server, {
    disk,
    cutPower: () => crashDatabase(server, disk.cutPower),
    remove: () => server.kill().then(disk.remove),
  });
}
