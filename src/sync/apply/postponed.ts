import { randomUUID } from 'node:crypto';
import type { Connection } from '../../db/connection.js';
import { lockGroups } from '../store/groups.js';
import { readNotes, writeNote } from '../store/notes.js';
import type { Store } from '../store/store.js';
import type { Touches } from './store-changes.js';
import { Work } from './work.js';

const NOTES = 'postponed/';
const NOTES_PAGE = 4;
const GROUPS_MAX = 100_000;
const GROUPS_PER_BATCH = 2000;
const WAIT_MS_MIN = 2000;
/** Waiting this many times as long as the last round took keeps deriving to a fifth of the time. */
const WAIT_FACTOR = 4;

/**
 * Groups whose rows are stored and whose target rows are still to be derived. Far behind, each batch touches most
 * groups, and reading them all back each time would be nearly all of the work. So a batch only notes its groups, in
 * its own transaction, and a later round derives each of them once. Any applier can run that round.
 */
export class Postponed {
  private readonly groups = new Set<string>();
  private waitMs = WAIT_MS_MIN;
  private dueMs = 0;

  constructor(private readonly store: Store) {}

  get any(): boolean {
    return this.groups.size > 0;
  }

  get isDue(): boolean {
    return this.any && (performance.now() >= this.dueMs || this.groups.size >= GROUPS_MAX);
  }

  async note(connection: Connection, touches: Touches): Promise<void> {
    // Locking a group stores its key, which is all that the later round lacks.
    const unseen = [...touches].filter(([id]) => !this.groups.has(id));
    await lockGroups(this.store, connection, new Map(unseen.map(([id, { key }]) => [id, key])));
    const text = JSON.stringify([...touches.keys()]);
    await writeNote(this.store, connection, { name: NOTES + randomUUID(), number: Date.now(), text });
  }

  /** For a note that has been committed. */
  noted(ids: Iterable<string>): void {
    if (!this.any) this.dueMs = performance.now() + this.waitMs;
    for (const id of ids) this.groups.add(id);
  }

  /** Derives the groups of every stored note. A note goes only after all of its groups have been written. */
  async derive(commit: (work: Work) => Promise<void>): Promise<void> {
    const startMs = performance.now();
    for (let after = '', more = true; more; ) {
      const last = new Work();
      const ids = new Set<string>();
      while (more && ids.size < GROUPS_MAX) {
        const notes = await readNotes(this.store, NOTES, { after, limit: NOTES_PAGE });
        for (const { name, text } of notes) {
          for (const id of JSON.parse(text) as string[]) ids.add(id);
          last.spentNotes.push(name);
          after = name;
        }
        more = notes.length === NOTES_PAGE;
      }
      const sorted = [...ids].sort();
      for (let from = 0; from < sorted.length; from += GROUPS_PER_BATCH) {
        const work = from + GROUPS_PER_BATCH < sorted.length ? new Work() : last;
        for (const id of sorted.slice(from, from + GROUPS_PER_BATCH)) work.groups.push({ id, key: null, own: false });
        await commit(work);
      }
    }
    if (this.any) this.waitMs = Math.max(WAIT_MS_MIN, WAIT_FACTOR * (performance.now() - startMs));
    this.groups.clear();
  }
}
