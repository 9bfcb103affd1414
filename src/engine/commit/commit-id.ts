import { randomBytes } from 'node:crypto';
import type { CommitId } from '../../store/outbox.js';

/** Ids start with the time, so that their rows are appended to the table, and one process's sort in its own order. */
export function commitIds(): (atMs: number) => CommitId {
  const process = randomBytes(9).toString('base64url');
  let count = 0;
  const digits = (value: number): string => value.toString(36).padStart(9, '0');
  return (atMs) => ({ id: `${digits(atMs)}.${process}.${digits(count++)}`, atMs });
}
