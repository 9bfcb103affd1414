import { MariadbGtidPosition } from '@vlasky/zongji';
import { query } from '../../../db/connection.js';
import { sql } from '../../../db/sql.js';
import type { Checkpoint } from '../../store/state.js';
import type { Course } from '../source.js';
import { binlogFiles, hasGtids, isFilteredOut, isGalera, logsReplicated, type Server, texts } from './server.js';

/** Whether the server has run every transaction that was captured. */
async function hasRun({ database, isMariaDb }: Server, gtids: string): Promise<boolean> {
  if (gtids.includes(':') === isMariaDb) return false;
  if (!isMariaDb) {
    const { rows } = await query(database, sql`SELECT GTID_SUBSET(${gtids}, @@GLOBAL.gtid_executed)`);
    return texts(rows)[0]?.[0] === '1';
  }
  const [state = ''] = texts((await query(database, sql`SELECT @@GLOBAL.gtid_binlog_state`)).rows)[0] ?? [];
  const lasts = state.split(',').map((last) => MariadbGtidPosition.parse(last));
  return gtids.split(',').every((gtid) => lasts.some((last) => last.covers(gtid)));
}

async function courseOnSuccessor(source: Server, checkpoint: Checkpoint): Promise<Course> {
  const { server, gtids, prepared, snapshotDone } = checkpoint;
  const change = `the source is now another server (${source.server}, and was ${server})`;
  if (!gtids || !hasGtids(source)) return { gap: `${change}, which can be followed only with GTIDs` };
  if (!logsReplicated(source)) return { gap: `${change}, which did not log what it replicated` };
  // Even with wsrep_gtid_mode, MariaDB promises the same GTID on every node only in most cases.
  if (source.isMariaDb && isGalera(source)) return { gap: `${change}, and Galera's nodes may differ in their GTIDs` };
  if (!(await hasRun(source, gtids))) return { gap: `${change}, which lacks transactions that were captured` };
  // The server itself refuses if it has purged a transaction that comes after these.
  return {
    moved: { file: 'binlog.0', offset: 0, server: source.server, gtids, prepared, seeking: true, snapshotDone },
  };
}

export async function courseFrom(source: Server, checkpoint: Checkpoint): Promise<Course> {
  const { server, file, offset, seeking } = checkpoint;
  // A running capture is not checked again when the server restarts with other settings.
  if (await isFilteredOut(source)) return { gap: `the binlog now leaves out ${source.plan.database}` };
  if (server !== source.server) return courseOnSuccessor(source, checkpoint);
  if (seeking) return {};
  const found = (await binlogFiles(source)).find((listed) => listed.file === file);
  if (!found) return { gap: `the binlog file ${file} has been purged` };
  return found.offset < offset ? { gap: `the binlog has been reset: ${file} is shorter than it was` } : {};
}
