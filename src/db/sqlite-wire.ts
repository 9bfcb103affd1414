import type { Result, Row } from './connection.js';
import { DatabaseError, type FailureKind, REMEDIES } from './failure.js';
import { doubleQuoted, type Sql, type Value } from './sql.js';
import type { Bound, Grid, Parameter } from './sqlite-statements.js';

/** By extended result code, then by primary one. */
const KINDS: Record<number, FailureKind> = {
  517: 'conflict',
  1555: 'duplicate',
  2067: 'duplicate',
  5: 'lock_timeout',
  6: 'lock_timeout',
  8: 'connection',
  10: 'connection',
  13: 'connection',
  14: 'connection',
  18: 'bad_value',
  19: 'bad_value',
  20: 'bad_value',
};

export function classify({ message, errcode = 0 }: { message: string; errcode?: number }): DatabaseError {
  const kind = /^no such table/.test(message) ? 'missing_table' : (KINDS[errcode] ?? KINDS[errcode & 0xff] ?? 'other');
  const readOnly = (errcode & 0xff) === 8 ? 'Let this process write to the file and to its folder' : undefined;
  return new DatabaseError(kind, message, errcode, kind === 'missing_table' ? REMEDIES.missingTable : readOnly);
}

function encode(value: Value): Parameter {
  switch (typeof value) {
    case 'number':
      // The driver binds a number past 32 bits as a float.
      return (value | 0) !== value && Number.isSafeInteger(value) ? BigInt(value) : value;
    case 'string':
      if (value.includes('\0')) throw new DatabaseError('bad_value', 'SQLite would cut this text at its NUL character');
      return value;
    case 'boolean':
      return Number(value);
    default:
      return value as Parameter;
  }
}

export function bind(statement: Sql): Bound {
  const values: Parameter[] = [];
  const text = statement.render({
    identifier: doubleQuoted,
    value(value) {
      values.push(statement.isTyped ? (value as Parameter) : encode(value));
      return '?';
    },
  });
  return { text, values };
}

export function toResult({ columns, rows, matched }: Grid): Result {
  const toRow = (cells: unknown[]): Row => {
    const row: Row = {};
    for (let index = 0; index < columns.length; index++) {
      const cell = cells[index];
      // Bytes lose their class on the way from a thread.
      row[columns[index] as string] = cell instanceof Uint8Array ? Buffer.from(cell) : cell;
    }
    return row;
  };
  return { rows: rows.map(toRow), matched };
}
