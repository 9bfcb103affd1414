import type { TablePlan } from '../plan.js';
import { NAME, sameInAnyCase, unquoted } from './names.js';

const STRING = String.raw`'(?:[^'\\]|\\.)*'`;
const LINE_COMMENT = String.raw`(?:--\s|#)[^\n]*`;
const NO_COLUMN = String.raw`(?:INDEX|KEY|UNIQUE|PRIMARY|FOREIGN|CONSTRAINT|FULLTEXT|SPATIAL|CHECK|PARTITION|DEFAULT|VECTOR\s+(?:INDEX|KEY)|PERIOD\s+(?:FOR|IF)|SYSTEM\s+VERSIONING)\b`;
const VERB = String.raw`(?:ADD|DROP|MODIFY|CHANGE|RENAME(?=\s+COLUMN))\b(?!\s+${NO_COLUMN})`;
const COLUMN = String.raw`(?:COLUMN\b\s*)?(?:IF\s+(?:NOT\s+)?EXISTS\b\s*)?\(?\s*(?:${NAME}\.)*(?<column>${NAME})`;
/** Strings, comments and other names are matched too, so that no clause is found inside one. */
const CLAUSE = new RegExp(
  String.raw`${STRING}|${LINE_COMMENT}|${VERB}\s*${COLUMN}|(?<all>CONVERT\s+TO\b)|${NAME}`,
  'gisu',
);

/**
 * Whether the clauses of an ALTER TABLE add, drop, rename or redefine a column that sync keeps. The log has no event for
 * the rows, and does not say what the column was, so a harmless widening counts too.
 */
export function altersKept({ columns }: TablePlan, clauses: string): boolean {
  const isKept = (column: string): boolean => columns?.some((name) => sameInAnyCase(name, unquoted(column))) ?? true;
  return [...clauses.matchAll(CLAUSE)].some(({ groups: { all, column } = {} }) => all || (column && isKept(column)));
}
