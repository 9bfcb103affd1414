import type pg from 'pg';
import type { Borrowed, Result } from '../connection.js';
import { type DatabaseError, noTransaction, poolGiven, unusableConnection } from '../failure.js';
import { classify } from '../postgres/failure.js';
import { bind, Pipeline, type Plans, types } from '../postgres/pipeline.js';
import { type Sql, sql } from '../sql.js';
import { runAside } from './aside.js';
import { KeptPlans, NO_SUCH_STATEMENT } from './postgres-plans.js';
import { behindSavepoint, type Line, RELEASE, ROLLBACK_TO, SAVEPOINT } from './savepoint.js';
import { type Gate, type Pass, takeTurn } from './turns.js';

/** What lastunit relies on beyond the driver's documented interface. The native client has no `connection`. */
type Client = Omit<pg.Client, 'connection'> & { pipeline?: boolean; connection?: pg.Connection };

const gate: Gate = {
  method: 'query',
  defer(args, later) {
    const config = args[0] as { submit?: unknown; callback?: unknown } | null | undefined;
    if (config === null || config === undefined) throw new TypeError('Client was passed a null or undefined query');
    const isCursor = typeof config.submit === 'function';
    if (isCursor || config.callback || args.some((arg) => typeof arg === 'function')) {
      later((query) => query(...args));
      return isCursor ? config : undefined;
    }
    return new Promise((resolve) => later((query) => resolve((async () => query(...args))())));
  },
  isClosed: () => false,
};

/** On PostgreSQL a failed statement fails its transaction, so that no COMMIT keeps an order without its deduction. */
const FAIL = sql`DO $$ BEGIN RAISE 'a lastunit command failed, so this transaction must be rolled back'; END $$`;

/** The application's `query_timeout` would drop a waiting clean-up from the driver's queue. */
const NO_TIMEOUT = { query_timeout: 2 ** 31 - 1 };

export function borrow<Outcome>(connection: object, work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome> {
  const client = connection as Client;
  if (typeof client.query === 'function' && 'totalCount' in client) throw poolGiven('pool.connect()');
  if (typeof client.escapeIdentifier !== 'function')
    throw unusableConnection("needs a pg client, an ORM's transaction on pg, or an executor");
  return takeTurn(client, gate, (pass) =>
    behindSavepoint(lineOn(client, pass), (code) => runAside(client, code), work),
  );
}

function lineOn(client: Client, pass: Pass): Line {
  const kept = takesPipelines(client) ? KeptPlans.on(client) : undefined;
  let isSet = false;
  const line: Line = {
    async run(statements, keep) {
      const opening = isSet ? [] : [SAVEPOINT, ...(kept?.opening() ?? [])];
      try {
        const results = await send(client, pass, [...opening, ...statements, ...(keep ? [RELEASE] : [])], kept?.plans);
        if (opening.length > 1) kept?.opened(results[1] as Result);
        isSet = !keep;
        return results.slice(opening.length, opening.length + statements.length);
      } catch (error) {
        const failure = error as DatabaseError;
        if (failure.code === '25P01') throw noTransaction();
        isSet ||= failure.statementsRun !== 0;
        if (failure.code === NO_SUCH_STATEMENT && kept?.plans) {
          kept.ruleOut();
          if (opening.length > 0 && (await line.undo())) return line.run(statements, keep);
        }
        if (failure.statementsRun) failure.statementsRun = Math.max(0, failure.statementsRun - opening.length);
        throw failure;
      }
    },
    // If this fails, then so has the transaction, and nothing of it can be committed.
    undo: () =>
      send(client, pass, isSet ? [ROLLBACK_TO] : [], undefined, NO_TIMEOUT).then(
        () => true,
        () => false,
      ),
    async end(failed) {
      if (isSet) await send(client, pass, failed ? [RELEASE, FAIL] : [RELEASE], undefined, NO_TIMEOUT).catch(() => {});
    },
  };
  return line;
}

const takesPipelines = (client: Client): boolean => Boolean(client.connection && !client.pipeline);

async function send(
  client: Client,
  pass: Pass,
  statements: readonly Sql[],
  plans: Plans | undefined,
  config = {},
): Promise<Result[]> {
  if (statements.length === 0) return [];
  if (takesPipelines(client)) {
    return new Promise((resolve, reject) => {
      const pipeline = new Pipeline(statements, plans, resolve, (error, run) => reject(classify(error, run)));
      pass(() => Object.assign(pipeline, config).queueOn(client));
    });
  }
  const results: Result[] = [];
  for (const statement of statements) {
    const { rows, rowCount } = await pass(() => client.query({ ...bind(statement), types, ...config })).catch(
      (error: unknown) => Promise.reject(classify(error, results.length)),
    );
    results.push({ rows, matched: rowCount ?? 0 });
  }
  return results;
}
