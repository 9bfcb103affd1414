import type { Dialect } from '../db/connection.js';
import type { Database } from '../db/database.js';
import { DatabaseError, failedWith } from '../db/failure.js';
import { LastunitError } from '../rules/errors.js';
import type { TableOptions } from './api.js';
import type { Catalog, Description } from './catalog/catalog.js';
import { mysql } from './catalog/mysql.js';
import { postgres } from './catalog/postgres.js';
import { sqlite } from './catalog/sqlite.js';
import { Layout, labelOf, mismatch } from './layout.js';
import { borrowedScope, ownScope, type Scope } from './scope.js';
import { Tries } from './tries.js';

const catalogs: Record<Dialect['name'], Catalog> = { mysql, postgres, sqlite };

export type Command<Outcome> = (scope: Scope, layout: Layout, tries: Tries) => Promise<Outcome>;

/** Gives each command a checked table and a place to run, and turns what goes wrong into the public errors. */
export class Runner {
  private readonly catalog: Catalog;
  private readonly own: Scope;
  private readonly described = new Map<string, Description>();
  private readonly describing = new Map<string, Promise<Description>>();
  private readonly calls = new Set<Promise<unknown>>();
  private closed = false;

  constructor(private readonly database: Database) {
    this.catalog = catalogs[database.dialect.name];
    this.own = ownScope(database);
  }

  alone<Outcome>(table: TableOptions, command: Command<Outcome>): Promise<Outcome> {
    return this.accept(() =>
      this.run(this.own, table, command).catch((error: unknown) => {
        throw error instanceof DatabaseError ? this.explain(table, error) : error;
      }),
    );
  }

  within<Outcome>(connection: object, table: TableOptions, command: Command<Outcome>): Promise<Outcome> {
    return this.accept(() =>
      this.database.within(connection, (lent) => this.run(borrowedScope(lent, lent.aside), table, command)),
    );
  }

  /** Refuses new calls, and waits for those under way. */
  async drain(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.calls);
  }

  private async accept<Outcome>(start: () => Promise<Outcome>): Promise<Outcome> {
    if (this.closed) throw new LastunitError('unavailable', 'These rows are closed');
    const call = start();
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }

  private async run<Outcome>(scope: Scope, table: TableOptions, command: Command<Outcome>): Promise<Outcome> {
    const id = JSON.stringify([table.schema, table.name]);
    const remembered = this.described.get(id);
    const tries = new Tries(labelOf(table), table.retry ?? {}, scope.borrowed);
    const runOn = (description: Description): Promise<Outcome> =>
      command(scope, new Layout(this.catalog, description, table), tries);
    try {
      return await runOn(remembered ?? (await this.describe(scope, table, id)));
    } catch (error) {
      const mismatched = error instanceof LastunitError && error.code === 'schema_mismatch';
      if (mismatched || failedWith(error, 'missing_table', 'misconfigured', 'other')) this.described.delete(id);
      if (!mismatched || !remembered) throw error;
      // The table may have been altered since it was described. A mismatch is found before anything is written.
      return runOn(await this.describe(scope, table, id));
    }
  }

  private async describe(scope: Scope, table: TableOptions, id: string): Promise<Description> {
    const ask = (): Promise<Description> => this.catalog.describe(scope.reader, table);
    // A caller in a transaction never waits for the pool, whose connections may all be waiting for that caller.
    if (!scope.borrowed && !this.describing.has(id)) {
      this.describing.set(
        id,
        ask().finally(() => this.describing.delete(id)),
      );
    }
    const description = await ((!scope.borrowed && this.describing.get(id)) || ask());
    if (description.columns.length === 0) throw this.missing(table);
    this.described.set(id, description);
    return description;
  }

  private missing(table: TableOptions): LastunitError {
    return mismatch(
      `${this.database.label} has no table ${labelOf(table)} that this user can see. ` +
        'Create it, or check the URL and the name: names are exact, and a schema goes in the schema setting',
    );
  }

  private explain(table: TableOptions, cause: DatabaseError): LastunitError {
    if (cause.kind === 'missing_table') return this.missing(table);
    if (cause.kind === 'connection' || cause.kind === 'misconfigured') return this.database.errorFor(cause);
    const code = cause.kind === 'bad_value' || cause.kind === 'duplicate' ? 'invalid_request' : 'database_error';
    return new LastunitError(code, `Nothing was written to ${labelOf(table)}: ${cause.message}`, { cause });
  }
}
