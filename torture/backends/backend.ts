import type { Disk } from '../../test/servers/index.js';
import type { Fault } from '../faults.js';

/** The servers behind one database URL. */
export interface Backend {
  url: string;
  /** What can befall them. */
  faults: Fault[];
  /** The longest pause between them, for faults that are soon over. */
  pauseMs?: number;
  /** Where the database is a file on a disk that can lose power, and with it every process that has the file open. */
  sharedDisk?: Disk;
  /** For every process that opens the database. */
  env?: NodeJS.ProcessEnv;
  /** Where one `CREATE TABLE` is not enough. The table's key is `id`. */
  createTable?(name: string, columns: string): Promise<unknown>;
  /** Undoes what its faults have left in place. */
  settle?(): void;
  stop(): Promise<unknown>;
}
