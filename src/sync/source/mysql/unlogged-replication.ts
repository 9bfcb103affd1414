// A replica, or a Galera node, may apply other servers' transactions without writing them to its binlog. MariaDB does
// so by default. It is no reason to refuse a server, since most that have the setting never replicate anything.
import { query } from '../../../db/connection.js';
import { sql } from '../../../db/sql.js';
import { logParked, type SyncLog } from '../../progress.js';
import { readNotes, writeNote } from '../../store/notes.js';
import { gapParking, park } from '../../store/parked.js';
import type { Store } from '../../store/store.js';
import { isGalera, logsReplicated, type Server, texts } from './server.js';

const NOTE = 'unlogged-replication';
/** How far a MySQL replica has received, and how far it has applied, which it tells a moment late. */
const PLACE_UPSTREAM = /(Source|Master)_Log_(File|Pos)$/;
const PROBLEM =
  'The source replicates from another server, and its binlog leaves those changes out. ' +
  'Add log_slave_updates (log_replica_updates on MySQL) to its my.cnf, and restart it';

/** Changes whenever the server may have applied a transaction without logging it. */
async function unloggedMark(source: Server): Promise<string> {
  const { database, isMariaDb, settings } = source;
  if (logsReplicated(source)) return '';
  // Galera does not count the other nodes' transactions apart from this one's.
  if (isGalera(source))
    return String(texts((await query(database, sql`SHOW STATUS LIKE 'wsrep_last_committed'`)).rows));
  // MariaDB keeps this also for a replica that goes by file and offset, and it takes no privilege.
  if (isMariaDb) return String(texts((await query(database, sql`SELECT @@GLOBAL.gtid_slave_pos`)).rows));
  const status = settings.has('log_replica_updates') ? sql`SHOW REPLICA STATUS` : sql`SHOW SLAVE STATUS`;
  const fields = (await query(database, status)).rows.flatMap((channel) => Object.entries(channel));
  return String(fields.filter(([name]) => PLACE_UPSTREAM.test(name)).map(([, value]) => value));
}

export class UnloggedReplication {
  private hasWarned = false;
  private seen: string | undefined;

  constructor(
    private readonly store: Store,
    private readonly log: SyncLog,
  ) {}

  /** Parks a gap if there was any since the last look, which the target remembers. */
  async look(source: Server): Promise<void> {
    const { store } = this;
    const server = `${source.server}\n`;
    const text = server + (await unloggedMark(source));
    if (text === this.seen) return;
    const [last] = await readNotes(store, NOTE);
    if (last?.text.startsWith(server) && last.text !== text) {
      const parking = gapParking(store.plan.scope, 'the source', PROBLEM);
      await park(store, store.database, [parking]);
      if (!this.hasWarned) logParked(this.log, parking);
      this.hasWarned = true;
    }
    await writeNote(store, store.database, { name: NOTE, number: 0, text });
    this.seen = text;
  }
}
