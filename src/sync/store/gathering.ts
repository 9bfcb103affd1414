import type { Connection, Result } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';

/** A statement can be megabytes long, so only a few wait. */
const WAITING_MAX = 4;

/** A transaction's connection, on which statements whose results nobody reads share the next round trip. */
export class Gathering implements Connection {
  private readonly waiting: Sql[] = [];

  /** Gives no results. A failure is thrown by the next `run`, which must follow before the commit. */
  readonly later: Connection = {
    run: async (statements) => {
      this.waiting.push(...statements);
      if (this.waiting.length > WAITING_MAX) await this.run([]);
      return [];
    },
  };

  constructor(private readonly connection: Connection) {}

  async run(statements: readonly Sql[]): Promise<Result[]> {
    const earlier = this.waiting.splice(0);
    if (earlier.length + statements.length === 0) return [];
    return (await this.connection.run([...earlier, ...statements])).slice(earlier.length);
  }
}
