import type { Row } from '../../../db/connection.js';
import type { SourceRow } from '../../config.js';
import type { Convert } from './charsets.js';
import type { SourceColumn } from './server.js';
import { rowNormalizer } from './values.js';

// MariaDB logs rows and columns that no SELECT shows, and so no snapshot has. They are left out here.

/** Gives nothing for a past version of a row, which a system-versioned table keeps beside the current one. */
export type LoggedRowReader = (row: Row) => SourceRow | undefined;

/** The server keeps a hash in such a column for each unique key on a long value. */
const HASH = /^DB_ROW_HASH_\d+$/;
/** The highest TIMESTAMP, which MariaDB 11.5 has raised. */
const NOT_ENDED = /^(2038-01-19 03:14:07|2106-02-07 06:28:15)\.999999$/;

export function loggedRowReader(
  logged: readonly Pick<SourceColumn, 'name' | 'type'>[],
  primaryKey: readonly number[],
  catalog: readonly SourceColumn[],
  conversions: readonly [column: string, convert: Convert][],
): LoggedRowReader {
  const listed = (name: string): SourceColumn | undefined => catalog.find((column) => column.name === name);
  // Versioning that names no columns adds row_start and row_end, and puts the latter at the end of the primary key.
  const hasHiddenPeriod = logged[primaryKey.at(-1) ?? -1]?.name === 'row_end' && !listed('row_end');
  const isHidden = (name: string): boolean =>
    !listed(name) && (HASH.test(name) || (hasHiddenPeriod && /^row_(start|end)$/.test(name)));
  const end = hasHiddenPeriod ? 'row_end' : logged.find(({ name }) => listed(name)?.endsVersion)?.name;
  const normalize = rowNormalizer(
    logged
      .filter(({ name }) => !isHidden(name))
      // The binlog shows MariaDB's UUID as BINARY(16).
      .map(({ name, type }) => ({ name, type: listed(name)?.type === 'uuid' ? 'uuid' : type })),
  );
  return (row) => {
    if (end !== undefined && !NOT_ENDED.test(String(row[end]))) return undefined;
    for (const [name, convert] of conversions) if (typeof row[name] === 'string') row[name] = convert(row[name]);
    return normalize(row);
  };
}
