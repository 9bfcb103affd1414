import type { Connection, Result } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';

/** A statement can be megabytes long, so only a few wait. */
const WAITING_MAX = 4;

/** A transaction's connection, on which statements that need not wait for each other share a round trip. */
export class Gathering implements Connection {
  private readonly waiting: Sql[] = [];
  private trip: Promise<Result[]> | undefined;

  /** Gives no results. A failure is thrown by the next `run`, which must follow before the commit. */
  readonly later: Connection = {
    run: async (statements) => {
      this.waiting.push(...statements);
      if (this.waiting.length > WAITING_MAX) await this.run([]);
      return [];
    },
  };

  constructor(private readonly connection: Connection) {}

  /** Calls with no `await` between them go together, and fail together. */
  async run(statements: readonly Sql[]): Promise<Result[]> {
    const from = this.waiting.length;
    if (this.waiting.push(...statements) === 0) return [];
    this.trip ??= Promise.resolve().then(() => {
      this.trip = undefined;
      return this.connection.run(this.waiting.splice(0));
    });
    return (await this.trip).slice(from, from + statements.length);
  }
}
