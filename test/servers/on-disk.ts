import { type DatabaseServer, type DatabaseServerOptions, killDatabase, startDatabase } from './database-server.js';
import { type Disk, mountDisk } from './disk.js';
import type { ServerKind } from './recipes.js';
import { until } from './until.js';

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
    async cutPower() {
      await killDatabase(server);
      await disk.cutPower();
      return until('the database to start again', () => server.restart().then(() => true), 180_000);
    },
    remove: () => server.kill().then(disk.remove),
  });
}
