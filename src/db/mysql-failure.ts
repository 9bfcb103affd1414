import { DatabaseError, type FailureKind, messageOf, REMEDIES } from './failure.js';

const KINDS: [number[], FailureKind, remedy?: string][] = [
  [[1020, 1213, 1614], 'conflict'],
  [[1022, 1062, 1586], 'duplicate'],
  // The last two end a statement that was given a time limit in place of a lock wait under a second.
  [[1205, 3572, 1969, 3024], 'lock_timeout'],
  [[1146], 'missing_table', REMEDIES.missingTable],
  [[1044, 1142, 1143], 'misconfigured', REMEDIES.privilege],
  [[1665], 'misconfigured', 'Set binlog_format to ROW or MIXED on the server'],
  [[1153], 'too_big', REMEDIES.packet],
  [[1290, 1792, 1836], 'connection', REMEDIES.readOnly],
  [[1265, 1364, 1366, 3819, 4025], 'bad_value'],
  // Full, shutting down, killed, or cut off from a shard.
  [[1021, 1040, 1053, 1114, 1317, 1429, 1927, 4031, 12701], 'connection'],
  // A cluster has rolled a commit back on this node. Mostly a rival won, but if the node was cut off the others may have it.
  [[1180, 3101], 'connection'],
  // A node of Group Replication is leaving its group, or has not caught up with it again.
  [[3796, 3797, 3798, 3799], 'connection'],
  // A Spider head names each transaction after its connection. If a crash has left that name behind, on the head or on a
  // node, the connection can never commit again, and a new one can.
  [[1399, 1440, 12602, 12605, 12606], 'connection'],
];

/** The answer to SAVEPOINT once a transaction has used a Spider or Aria table. Nor does Spider undo a failed statement. */
export const ENGINE_HAS_NO_SAVEPOINTS = 1178;

const NEEDS_TLS =
  "this account's password must be encrypted. Add ?sslmode=verify-full to the URL or, on a network that you trust, " +
  '?allowPublicKeyRetrieval=true';

/**
 * A proxy that loses its server says so as a client library would (2000 to 2999), with numbers of its own (9000 to 9999),
 * or as a shutdown or a kill. It cannot know how far the server got.
 */
const MAY_BE_A_PROXYS = /^([29]\d{3}|1053|1927)$/;

export function classify(error: unknown, statementsRun: number): DatabaseError {
  const { errno = 0, sqlState, code } = error as { errno?: number; sqlState?: string; code?: string };
  if (code === 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED') return new DatabaseError('connection', NEEDS_TLS);
  // Group Replication aborts a transaction that is in the way of another node's, before it has been sent to anyone.
  if (errno === 1180 && /\b149\b/.test(messageOf(error))) return new DatabaseError('conflict', messageOf(error), errno);
  const [, listed, remedy] = KINDS.find(([numbers]) => numbers.includes(errno)) ?? [];
  const isLost = sqlState === undefined || /^08/.test(sqlState) || MAY_BE_A_PROXYS.test(String(errno));
  const byState = isLost ? 'connection' : /^2[23]/.test(sqlState) && 'bad_value';
  const failure = new DatabaseError(listed ?? (byState || 'other'), messageOf(error), errno, remedy);
  if (!isLost && !(error as { fatal?: boolean }).fatal) failure.statementsRun = statementsRun;
  return failure;
}
