import { type Connection, query } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { Store } from '../../store/store.js';
import type { Cells } from '../../store/tables.js';
import { ofKind, type UpkeepKind } from '../../store/upkeep/checkpoints.js';

/** What one transaction of a repair has to report. The same transaction stores it, so a kill hides nothing. */
export class Corrections {
  readonly changed: string[] = [];
  readonly toCheck: string[] = [];
  private readonly stored: string[] = [];

  private constructor(readonly id: string) {}

  /** Two repairs that saw the same damage choose the same id, so only one of them can commit. */
  static async next(snapshot: Connection, { tables }: Store): Promise<Corrections> {
    const { rows } = await query(snapshot, sql`SELECT id FROM ${tables.changes.id} WHERE ${ofKind('repair')}`);
    const last = rows.reduce((most, { id }) => Math.max(most, Number(String(id).split('-')[1])), 0);
    return new Corrections(`repair-${last + 1}`);
  }

  /** `stored` is for a text that names an owner, since an erasure would not find the name there. */
  change(text: string, stored = text): void {
    this.changed.push(text);
    this.stored.push(stored);
  }

  check(text: string): void {
    this.toCheck.push(text);
    this.stored.push(`Check: ${text}`);
  }

  /** Forgets a try that was rolled back. */
  clear(): void {
    for (const list of [this.changed, this.toCheck, this.stored]) list.length = 0;
  }

  statements({ flavor, tables }: Store, nowMs: number, settledIds: string[] = []): Sql[] {
    const row = (kind: UpkeepKind, id: string, reason: string): Cells => [kind, id, '', reason, nowMs];
    const settled = settledIds.map((id) => row('settled', id, this.id));
    return [
      ...flavor.insert(tables.changes, [
        row('repair', this.id, 'audit --repair'),
        ...this.stored.map((text, index) =>
          row('correction', `${this.id}-${String(index + 1).padStart(5, '0')}`, text),
        ),
      ]),
      ...(settled.length > 0 ? flavor.claim(tables.changes, settled) : []),
    ];
  }
}
