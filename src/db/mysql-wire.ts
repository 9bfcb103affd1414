import type mysql from 'mysql2';
import type { FieldPacket, ResultSetHeader } from 'mysql2';
import { exactInteger, type Result, type Row } from './connection.js';
import { DatabaseError } from './failure.js';
import { classify } from './mysql-failure.js';
import type { Spelling, Sql, Value } from './sql.js';

export const EXACT = { supportBigNumbers: true, bigNumberStrings: false, dateStrings: true };

/** Line feeds, and printable ASCII but the quote and the backslash. */
const PLAIN = /^[\n -&(-[\]-~]*$/;

const inHex = (text: string): string => `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;

// Nothing is escaped, so a literal means the same under every sql_mode and connection character set.
function literal(value: Value): string {
  if (typeof value === 'string') {
    return PLAIN.test(value) ? `'${value}'` : inHex(value);
  }
  if (value instanceof Uint8Array) return `X'${Buffer.from(value).toString('hex')}'`;
  if (typeof value === 'number' ? Number.isFinite(value) : value === null || /^(bigint|boolean)$/.test(typeof value)) {
    return String(value);
  }
  throw new DatabaseError('bad_value', `MySQL cannot store this ${typeof value}`);
}

export const spelling: Spelling = { identifier: (name) => `\`${name.replaceAll('`', '``')}\``, value: literal };

/**
 * MariaDB's `EMPTY_STRING_IS_NULL` would make null of the default location. And the caller's `queryFormat` may replace
 * whatever looks like a placeholder, between quotes too.
 */
const UNSAFE_IN_QUOTES = /^$|\?|[:$@]\w/;

const borrowedSpelling: Spelling = {
  ...spelling,
  value: (value) => (typeof value === 'string' && UNSAFE_IN_QUOTES.test(value) ? inHex(value) : literal(value)),
};

export const ALL_ROWS = '18446744073709551615';

/** A statement's text for a caller's connection, where `sql_select_limit` must not cut a read short. */
export function borrowedText(statement: Sql): string {
  // MariaDB reads the first comment, and MySQL the hint, of which a SELECT can have only one. No write may have
  // that comment: MariaDB logs it without its start, and a replica stops at the rest.
  const limit = `sql_select_limit = ${ALL_ROWS}`;
  return statement
    .render(borrowedSpelling)
    .replace(
      /^\s*(?:\/\*M! SET STATEMENT (.*?) FOR \*\/ )?SELECT (?:\/\*\+(.*?)\*\/)?/,
      (_, settings?: string, hints = '') =>
        `/*M! SET STATEMENT ${settings ? `${settings}, ` : ''}${limit} FOR */ SELECT /*+ SET_VAR(${limit}) ${hints}*/ `,
    );
}

export const STATUS_IN_TRANSACTION = 1;

const LONGLONG = 8;

export function toResult(reply: Row[] | ResultSetHeader, fields: FieldPacket[] | undefined): Result {
  if (!Array.isArray(reply)) {
    // An UPDATE's count depends on the connection's found-rows flag. Its message, in any language, does not.
    const counts = reply.info?.match(/\d+/g);
    const updated = counts?.length === 3 && !/^Records/.test(reply.info);
    return { rows: [], matched: updated ? Number(counts[0]) : reply.affectedRows };
  }
  for (const { name, columnType } of fields ?? []) {
    if (columnType !== LONGLONG) continue;
    for (const row of reply) if (typeof row[name] === 'string') row[name] = exactInteger(row[name]);
  }
  return { rows: reply, matched: reply.length };
}

/** The first `uncounted` statements of the text are left out of a failure's `statementsRun`. */
export function send(
  client: mysql.Connection,
  options: mysql.QueryOptions,
  runBefore = 0,
  uncounted = 0,
): Promise<[unknown, unknown]> {
  return new Promise((resolve, reject) => {
    let answered = -uncounted;
    client
      .query(options, (error, reply, fields) =>
        error ? reject(classify(error, runBefore + Math.max(answered, 0))) : resolve([reply, fields]),
      )
      // On a closed connection there is no query to listen to.
      ?.on('fields', () => answered++);
  });
}
