import { createHash } from 'node:crypto';
import pg from 'pg';
import { exactInteger, type Result, type Row } from '../connection.js';
import { doubleQuoted, type Sql, type Value } from '../sql.js';

type Parser = (text: string) => unknown;

const { builtins } = pg.types;
const PARSERS = new Map<number, Parser>([
  [builtins.BOOL, (text) => text === 't'],
  [builtins.BYTEA, pg.types.getTypeParser(builtins.BYTEA)],
  [builtins.INT2, Number],
  [builtins.INT4, Number],
  [builtins.INT8, exactInteger],
  [builtins.FLOAT4, Number],
  [builtins.FLOAT8, Number],
  [builtins.JSON, JSON.parse],
  [builtins.JSONB, JSON.parse],
]);
export const parserOf = (typeId: number): Parser => PARSERS.get(typeId) ?? String;

/** Stands in for the driver's parsers, which the application may have changed for the whole process. */
export const types = { getTypeParser: parserOf } as pg.CustomTypesConfig;

function element(value: string | number | null): string | number {
  if (typeof value !== 'string') return value ?? 'NULL';
  return `"${value.replace(/["\\]/g, '\\$&')}"`;
}

/** JSON spells a list as PostgreSQL does, and much sooner, unless it has to escape more than quotes and backslashes. */
function arrayText(values: readonly (string | number | null)[]): string {
  const json = JSON.stringify(values).slice(1, -1);
  return `{${/\\[bfnrtu]/.test(json) ? values.map(element).join(',') : json}}`;
}

export function encode(value: Value): string | Buffer | null {
  if (value === null) return null;
  if (typeof value !== 'object') return String(value);
  return value instanceof Uint8Array ? Buffer.from(value) : arrayText(value);
}

interface Bound {
  text: string;
  values: (string | Buffer | null)[];
  recurs: boolean;
}

/** Pgpool-II would send a read without this comment to a standby, which may not have the last commits. */
const ON_PRIMARY = '/*NO LOAD BALANCE*/ ';
const MAY_ONLY_READ = /^[\s(]*(SELECT|WITH|SHOW)\b/;

export function bind(statement: Sql): Bound {
  const values: Bound['values'] = [];
  const text = statement.render({ identifier: doubleQuoted, value: (value) => `$${values.push(encode(value))}` });
  return { text: MAY_ONLY_READ.test(text) ? ON_PRIMARY + text : text, values, recurs: statement.recurs };
}

/** The statements that one connection has prepared, by their text. */
export type Plans = Map<string, { name: string; ready: boolean }>;

/** The name follows from the text, so that two copies of lastunit on one connection never run each other's statement. */
const nameOf = (text: string): string => `lastunit_${createHash('sha256').update(text).digest('hex').slice(0, 32)}`;

/**
 * Sends several statements in one round trip, through the driver's interface for custom queries. It must have no `text`:
 * OpenTelemetry may replace a query that has one by a copy, which the driver would run as an ordinary query.
 */
export class Pipeline implements pg.Submittable {
  /** The driver sets this. Calling it stops the timer of a `query_timeout`, and ends a tracer's span. */
  callback: ((error?: unknown) => void) | undefined;
  private readonly bound: Bound[];
  private readonly results: Result[] = [];
  private columns: { name: string; parse: Parser }[] = [];
  private rows: Row[] = [];
  private isSubmitted = false;

  constructor(
    statements: readonly Sql[],
    /** Without them, no statement is given a name. */
    private readonly plans: Plans | undefined,
    private readonly resolve: (results: Result[]) => void,
    private readonly reject: (error: unknown, statementsRun: number) => void,
  ) {
    this.bound = statements.map((statement) => statement.encoded(bind));
  }

  /** Tracers wrap `query`, and wait for its callback. Datadog's throws if there is none. */
  queueOn(client: Pick<pg.Client, 'query'>): void {
    (client.query as (query: this, callback: () => void) => unknown)(this, () => {});
  }

  /** The driver calls this once the query before has been answered. It may be called sooner. */
  submit(connection: pg.Connection): void {
    if (this.isSubmitted) return;
    this.isSubmitted = true;
    connection.stream.cork();
    for (const { text, values, recurs } of this.bound) {
      if (recurs && this.plans && !this.plans.has(text)) this.plans.set(text, { name: nameOf(text), ready: false });
      const plan = this.plans?.get(text);
      const name = plan?.name ?? '';
      // An earlier try may have been parsed before it failed.
      if (plan && !plan.ready) connection.close({ type: 'S', name }, true);
      if (!plan?.ready) connection.parse({ name, text, types: [] }, true);
      connection.bind({ statement: name, values }, true);
      connection.describe({ type: 'P' }, true);
      connection.execute({}, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.columns = fields.map(({ name, dataTypeID }) => ({ name, parse: parserOf(dataTypeID) }));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    const row: Row = {};
    this.columns.forEach(({ name, parse }, index) => {
      const text = fields[index] ?? null;
      row[name] = text === null ? null : parse(text);
    });
    this.rows.push(row);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.markPlan(true);
    this.results.push({ rows: this.rows, matched: Number(text.slice(text.lastIndexOf(' ') + 1)) || 0 });
    this.rows = [];
  }

  handleEmptyQuery(): void {
    this.results.push({ rows: [], matched: 0 });
  }

  handleError(error: unknown): void {
    // It may have been closed to be parsed again, while the pipeline before was making it ready.
    this.markPlan(false);
    this.callback?.(error);
    this.reject(error, this.results.length);
  }

  handleReadyForQuery(): void {
    this.callback?.();
    this.resolve(this.results);
  }

  private markPlan(ready: boolean): void {
    const plan = this.plans?.get(this.bound[this.results.length]?.text ?? '');
    if (plan) plan.ready = ready;
  }
}
