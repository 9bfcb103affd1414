import { COMMIT, type Connection } from '../../db/connection.js';
import { type CommitId, fenceStatements } from '../../store/outbox.js';
import type { Store } from '../../store/store.js';
import type { PendingCommand } from '../queue/call.js';

/**
 * Makes sure that every earlier try of these commands has either landed or never will, before they are decided again.
 * Locks alone would not do: a command may be tried again without the neighbours whose rows its first try held, and
 * would then be refused just before that try commits.
 */
export async function fenceCommitsInDoubt(
  connection: Connection,
  store: Store,
  entries: PendingCommand[],
): Promise<void> {
  const commits = new Set<CommitId>();
  for (const { unfenced } of entries) if (unfenced) commits.add(unfenced);
  if (commits.size === 0) return;
  await connection.run([...store.dialect.begin, ...fenceStatements(store, [...commits]), COMMIT]);
  for (const entry of entries) entry.unfenced = undefined;
}
