import { ARRIVAL, type Position, partsOf, placeOf, SNAPSHOT_ROW, type Stamp, stampOf } from './position.js';

/** How a change that arrives now stands to a known one. Of equals, the later arrival is the newer. */
export type Order = 'newer' | 'older' | 'unknown';

/** The binlog's clock counts whole seconds, so a change this close to a snapshot may lie on either side of it. */
export const CLOCK_STEP_MS = 1000;
/** Two servers' clocks are trusted to differ by less than this. */
const SKEW_MS = 60_000;

interface Point extends Stamp {
  lsn: bigint;
  fileNumber: number;
  isSnapshot: boolean;
}

function pointOf(position: Position): Point {
  const { fileNumber, offset, row } = partsOf(position);
  const lsn = (BigInt(fileNumber) << 32n) + BigInt(offset);
  return { ...stampOf(position), lsn, fileNumber, isSnapshot: row === SNAPSHOT_ROW };
}

const OPPOSITE: Record<Order, Order> = { newer: 'older', older: 'newer', unknown: 'unknown' };

const onTwoServers = (a: Point, b: Point): boolean => Boolean(a.server && b.server && a.server !== b.server);

function byArrival(position: Position, known: Position): Order {
  const [origin, time = '', sequence = ''] = position.split('.');
  const [knownOrigin, knownTime = '', knownSequence = ''] = known.split('.');
  // A lower offset with a later time is from a topic that was made anew.
  return origin === knownOrigin && sequence < knownSequence && time <= knownTime ? 'older' : 'newer';
}

/** For a change whose place is before a snapshot's. A snapshot cannot hold what was done after it was taken. */
function beforeSnapshot(change: Point, snapshot: Point): Order {
  // PostgreSQL logs a change when it is made, which can be long before its transaction commits.
  const { lastCommit } = change;
  if (lastCommit === 0n ? !snapshot.isRepair : lastCommit && lastCommit >= snapshot.lsn) return 'newer';
  if (!change.atMs || !snapshot.atMs) return 'older';
  if (change.atMs > snapshot.atMs) return 'newer';
  return change.atMs > snapshot.atMs - CLOCK_STEP_MS && !change.isSnapshot ? 'unknown' : 'older';
}

function fromEarlierPlace(change: Point, known: Point, unstampedUntilMs: number): Order {
  if (change.isRepair) return 'older';
  const knownMs = known.atMs || unstampedUntilMs;
  if (known.isSnapshot && (known.atMs || change.lastCommit !== undefined)) return beforeSnapshot(change, known);
  if (onTwoServers(change, known)) return known.atMs && change.atMs > known.atMs + SKEW_MS ? 'newer' : 'unknown';
  // A later time proves nothing on one server: it is when the statement began, which may then have waited for a lock.
  return change.atMs > knownMs ? 'unknown' : 'older';
}

function fromLaterPlace(change: Point, known: Point): Order {
  if (change.isRepair) return known.isRepair ? 'newer' : OPPOSITE[beforeSnapshot(known, change)];
  if (change.isSnapshot && known.lastCommit !== undefined) {
    // A snapshot's row that comes again must not undo a transaction which was open while the snapshot was taken.
    if (known.lastCommit >= change.lsn || (change.atMs > 0 && known.atMs > change.atMs)) return 'older';
  }
  if (!onTwoServers(change, known)) return 'newer';
  if (known.isRepair) return change.atMs > known.atMs - CLOCK_STEP_MS ? 'newer' : 'unknown';
  // One log holds the changes of several servers where each of them takes writes.
  return change.atMs > known.atMs || change.fileNumber === known.fileNumber ? 'newer' : 'unknown';
}

/**
 * Places in a log order the changes of that log alone. Another producer does not say when it moves to another
 * server's log, so its places count only where its servers and times do not contradict them.
 * `unstampedUntilMs` stands in for the time of a position that was stored without one.
 */
export function orderOf(position: Position, known: Position, unstampedUntilMs = Number.POSITIVE_INFINITY): Order {
  if (position[0] === ARRIVAL) return byArrival(position, known);
  if (known[0] === ARRIVAL) return 'newer';
  const place = placeOf(position);
  const earlier = place < placeOf(known);
  if (place === position || partsOf(position).generation !== partsOf(known).generation) {
    return earlier ? 'older' : 'newer';
  }
  const points = [pointOf(position), pointOf(known)] as const;
  return earlier ? fromEarlierPlace(...points, unstampedUntilMs) : fromLaterPlace(...points);
}
