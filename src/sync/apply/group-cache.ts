import type { GroupRows } from './group-rows.js';

export interface KnownGroup {
  revision: number;
  members: GroupRows;
  /** An estimate of the memory that it takes. */
  bytes: number;
}

export const CACHE_BYTES_MAX = 16 * 2 ** 20;

export const bytesOfImage = (text: string): number => 2 * text.length + 200;

/** The rows of recently written groups, so that a busy group is not read again for each batch. */
export class GroupCache {
  private readonly groups = new Map<string, KnownGroup>();
  private bytes = 0;

  /**
   * Gives the group's rows only if nobody has locked it since they were kept. They leave the cache either way,
   * so that a batch that fails leaves nothing behind.
   */
  take(id: string, lockedRevision: number): KnownGroup | undefined {
    const known = this.remove(id);
    return known?.revision === lockedRevision - 1 ? known : undefined;
  }

  /** For rows whose transaction has committed. */
  keep(id: string, known: KnownGroup): void {
    this.groups.set(id, known);
    this.bytes += known.bytes;
    if (this.bytes <= CACHE_BYTES_MAX) return;
    // Many leave at once, since a Map is slow to find its first entry after deletions.
    for (const oldest of this.groups.keys()) {
      if (this.bytes <= CACHE_BYTES_MAX * 0.9) return;
      this.remove(oldest);
    }
  }

  remove(id: string): KnownGroup | undefined {
    const known = this.groups.get(id);
    this.groups.delete(id);
    this.bytes -= known?.bytes ?? 0;
    return known;
  }
}
