import { type AnyBinlogEvent, GtidSet, type MariadbGtidEvent, type PreviousGtidsEvent } from '@vlasky/zongji';
import { query } from '../../../db/connection.js';
import { sql } from '../../../db/sql.js';
import type { Coordinates } from '../../events/position.js';
import type { Checkpoint } from '../../store/state.js';
import { binlogStatus, hasGtids, type Server } from './server.js';

/** Keeps the GTIDs of all the transactions that have been read, by which a promoted replica finds the same place. */
export interface Gtids {
  see(event: AnyBinlogEvent): void;
  /** For the end of a transaction. Gives nothing while the set is not known. */
  commit(at: Coordinates): string | undefined;
  initial: string | undefined;
}

function onMariaDb(initial: string | undefined): Gtids {
  const entries = initial?.split(',').filter(Boolean) ?? [];
  const lasts = new Map(entries.map((gtid) => [Number.parseInt(gtid, 10), gtid]));
  return {
    initial,
    see(event) {
      if (event.getEventName() !== 'mariadbgtid') return;
      const { domainId, gtid } = event as MariadbGtidEvent;
      lasts.set(domainId, gtid);
    },
    commit: () => (initial === undefined ? undefined : [...lasts.values()].join()),
  };
}

/** A checkpoint without GTIDs learns them at the next file, or at `end`, where the server said what they are. */
function onMySql(initial: string | undefined, end: Coordinates & { gtids: string }): Gtids {
  let set = initial === undefined ? undefined : GtidSet.parse(initial);
  let seenTransaction = false;
  return {
    initial,
    see(event) {
      const name = event.getEventName();
      if (name === 'gtid') set?.add(event.gtid as string);
      if (name === 'anonymousgtid') set = undefined;
      seenTransaction ||= name === 'gtid';
      // Reading by GTID starts in a file whose first transactions are skipped, so its list would lack them.
      if (name === 'previousgtids' && (!set || seenTransaction))
        set = GtidSet.parse((event as PreviousGtidsEvent).gtidSet);
    },
    commit({ file, offset }) {
      if (!set && file === end.file && offset === end.offset) set = GtidSet.parse(end.gtids);
      return set?.toString();
    },
  };
}

export async function trackGtids(source: Server, { file, offset, gtids }: Checkpoint): Promise<Gtids> {
  if (!hasGtids(source)) return { initial: undefined, see: () => {}, commit: () => undefined };
  if (source.isMariaDb) {
    if (gtids !== undefined) return onMariaDb(gtids);
    const { rows } = await query(source.database, sql`SELECT BINLOG_GTID_POS(${file}, ${offset}) AS gtids`);
    return onMariaDb(rows[0]?.gtids?.toString());
  }
  const end = await binlogStatus(source.database);
  return onMySql(gtids ?? (file === end.file && offset === end.offset ? end.gtids : undefined), end);
}
