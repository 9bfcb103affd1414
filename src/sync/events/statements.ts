import type { Plan, TablePlan } from '../plan.js';
import { altersKept } from './alterations.js';
import { NAME, type SameName, sameInAnyCase, unquoted } from './names.js';

const REFERENCE = new RegExp(`(?:(${NAME})\\s*\\.\\s*)?(${NAME})`, 'gu');
const ALTER_TABLE = new RegExp(`^ALTER\\s+(?:ONLINE\\s+)?TABLE\\s*(?:IF\\s+EXISTS\\s*)?${REFERENCE.source}(.*)`, 'isu');
const COMMENT = /\/\*(?!M?!)[\s\S]*?\*\/|^\s*(?:--|#).*$/gm;
/** What may stand before a statement's first word, and is run with it. */
const PREAMBLE = /^(?:\s|\/\*M?!\d*|SET\s+STATEMENT\s.*?\sFOR\s)+/is;
/** Tables are named at the start of a statement. */
const HEAD_LENGTH = 10_000;

/** A SELECT is logged only where it calls a function that writes. */
const ROW_STATEMENT = /^(INSERT|UPDATE|DELETE|REPLACE|LOAD|WITH|SELECT)\b/i;
const DROPS_DATABASE = /^(DROP|CREATE\s+OR\s+REPLACE)\s+(DATABASE|SCHEMA)\b/i;

/** Statements that change rows without logging them, by what they do to a table that they name. */
const UNLOGGED: [RegExp, string][] = [
  [/^TRUNCATE\b/i, 'it was truncated'],
  [/^(DROP|CREATE\s+OR\s+REPLACE)\s+TABLE\b/i, 'it was dropped'],
  [/^RENAME\s+TABLE|^ALTER\s.*\bRENAME\s+(?!COLUMN|INDEX|KEY)/is, 'it was renamed or replaced'],
  [/^ALTER\s.*\b(DROP|TRUNCATE|EXCHANGE|CONVERT)\s+PARTITION\b/is, 'a partition was removed'],
  [/^ALTER\s.*\bREORGANIZE\s+PARTITION\b.*\bVALUES\s+IN\b/is, 'its partitions got new lists, which may leave rows out'],
  [/^ALTER\s.*\b((DISCARD|IMPORT)\s.*TABLESPACE|CONVERT\s+TABLE)\b/is, 'its rows were swapped'],
  [/^ALTER\s+(ONLINE\s+)?IGNORE\b/i, 'it was altered with IGNORE, which removes duplicates'],
  [ROW_STATEMENT, 'a session logged a statement in place of its rows'],
];

const headOf = (statement: string): string =>
  statement.slice(0, HEAD_LENGTH).replace(COMMENT, ' ').replace(PREAMBLE, '');

export const changesRows = (statement: string): boolean => ROW_STATEMENT.test(headOf(statement));

export interface Effect {
  tables: TablePlan[];
  /** Says how rows changed. Without it, the tables were altered in a way that seems to leave them alone. */
  unlogged: string | undefined;
}

/**
 * What a statement did to the config's tables. Where the config names no database, any database counts.
 * Another producer does not say whether its server ignores the case of names, so by default any case counts.
 */
export function effectOf(
  plan: Plan,
  defaultDatabase: string,
  statement: string,
  same: SameName = sameInAnyCase,
): Effect | undefined {
  const text = headOf(statement);
  const unlogged = UNLOGGED.find(([like]) => like.test(text))?.[1];
  const dropsDatabase = DROPS_DATABASE.test(text);
  if (!unlogged && !dropsDatabase && !/^ALTER\s/i.test(text)) return undefined;
  const tables = new Set<TablePlan>();
  const isOurs = (database: string): boolean => same(database, plan.database ?? database);
  const named = (database: string | undefined, name: string): TablePlan[] =>
    isOurs(database ? unquoted(database) : defaultDatabase)
      ? [...plan.tables.values()].filter((table) => same(unquoted(name), table.name))
      : [];
  const [, schema, altered, clauses = ''] = ALTER_TABLE.exec(text) ?? [];
  if (altered && !unlogged) {
    const changed = named(schema, altered).filter(
      (table) => statement.length > HEAD_LENGTH || altersKept(table, clauses),
    );
    if (changed.length > 0) return { tables: changed, unlogged: 'a column was added, dropped, renamed or redefined' };
  }
  let inDatabase = same(defaultDatabase, plan.database);
  for (const [, database, name = ''] of text.matchAll(REFERENCE)) {
    if (database) inDatabase ||= same(unquoted(database), plan.database);
    if (dropsDatabase && isOurs(unquoted(name))) {
      return { tables: [...plan.tables.values()], unlogged: 'its database was dropped' };
    }
    for (const table of named(database, name)) tables.add(table);
  }
  // It can reach tables that it does not name, through a view, a trigger or a function.
  if (inDatabase && ROW_STATEMENT.test(text)) return { tables: [...plan.tables.values()], unlogged };
  return tables.size > 0 && !dropsDatabase ? { tables: [...tables], unlogged } : undefined;
}
