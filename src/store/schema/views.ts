// Views for reports, with a row for each movement and each deduction line. They unpack what ../ledger.ts and
// ../records.ts pack, and must change with them.
import type { Dialect } from '../../db/connection.js';
import { TABLE_PREFIX, type Tables } from '../tables.js';

/** How a database reads a JSON list of lists. Each inner list becomes a row named `e`. */
interface Unpacking {
  create(view: string): string;
  /** Follows the table and a comma in FROM. */
  rows(column: string): string;
  /** Counts the inner lists from 0. */
  position: string;
  text(index: number): string;
  integer(index: number): string;
}

const CELLS_MAX = 8;
/** Letter case matters in a name. */
const MYSQL_TEXT = 'VARCHAR(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin';

const UNPACKING: Record<Dialect['name'], Unpacking> = {
  sqlite: {
    create: (view) => `CREATE VIEW IF NOT EXISTS ${view}`,
    rows: (column) => `json_each(${column}) AS e`,
    position: 'e.key',
    text: (index) => `json_extract(e.value, '$[${index}]')`,
    integer: (index) => `json_extract(e.value, '$[${index}]')`,
  },
  postgres: {
    create: (view) => `CREATE OR REPLACE VIEW ${view}`,
    rows: (column) => `json_array_elements(${column}::json) WITH ORDINALITY AS e (cells, n)`,
    position: '(e.n - 1)',
    text: (index) => `(e.cells ->> ${index})`,
    integer: (index) => `(e.cells ->> ${index})::bigint`,
  },
  mysql: {
    // The view must not stop working when the account that migrated is dropped.
    create: (view) => `CREATE OR REPLACE SQL SECURITY INVOKER VIEW ${view}`,
    rows(column) {
      const cells = Array.from({ length: CELLS_MAX }, (_, index) => `c${index} ${MYSQL_TEXT} PATH '$[${index}]'`);
      return `JSON_TABLE(${column}, '$[*]' COLUMNS (n FOR ORDINALITY, ${cells.join(', ')})) AS e`;
    },
    position: '(CAST(e.n AS SIGNED) - 1)',
    text: (index) => `e.c${index}`,
    integer: (index) => `CAST(NULLIF(e.c${index}, 'null') AS SIGNED)`,
  },
};

function movementRows({ text, integer, position, rows }: Unpacking, { movements }: Tables): string {
  const run = `OVER (PARTITION BY m.sku, m.location, m.at_ms, m.version ORDER BY ${position})`;
  return `SELECT m.sku, m.location, m.version + ${position} AS version, m.at_ms, ${text(0)} AS kind, ${text(1)} AS ref,
      CASE WHEN ${text(0)} IN ('return', 'amend', 'ship') THEN ${text(4)}
        WHEN ${text(0)} IN ('deduct', 'hold', 'confirm', 'cancel', 'expire') THEN ${text(1)} END AS deduction_id,
      ${integer(2)} AS available_change, ${integer(3)} AS held_change,
      m.available_before + SUM(${integer(2)}) ${run} AS available_after,
      m.held_before + SUM(${integer(3)}) ${run} AS held_after
    FROM ${movements.name} AS m, ${rows('m.entries')}`;
}

function deductionLines({ text, integer, position, rows }: Unpacking, { deductions }: Tables): string {
  return `SELECT d.id AS deduction_id, d.state, d.owner, d.created_ms, d.expires_ms, ${position} + 1 AS line,
      ${text(0)} AS sku, ${text(1)} AS location, ${integer(2)} AS quantity, ${integer(3)} AS returned,
      COALESCE(${integer(6)}, CASE WHEN d.state = 'held' THEN ${integer(2)} - ${integer(3)} ELSE 0 END) AS held,
      COALESCE(${integer(7)}, 0) AS shipped
    FROM ${deductions.name} AS d, ${rows('d.taken_lines')}`;
}

/** Scratch tables, such as a race's, get no views: nobody reports on them, and they are dropped table by table. */
export function viewStatements(dialect: Dialect['name'], tables: Tables): string[] {
  if (tables.items.name !== `${TABLE_PREFIX}items`) return [];
  const unpacking = UNPACKING[dialect];
  return [
    `${unpacking.create(`${TABLE_PREFIX}ledger`)} AS\n    ${movementRows(unpacking, tables)}`,
    `${unpacking.create(`${TABLE_PREFIX}deduction_lines`)} AS\n    ${deductionLines(unpacking, tables)}`,
  ];
}
