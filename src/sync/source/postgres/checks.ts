import { type Connection, query } from '../../../db/connection.js';
import { doubleQuoted, sql } from '../../../db/sql.js';
import type { TablePlan } from '../../plan.js';
import { type Finding, missingColumns } from '../source.js';
import { keptColumns, type Table } from './catalog.js';

export interface Account {
  /** Quoted, for a statement. */
  role: string;
  version: number;
  level: string;
  mayReplicate: boolean;
  freeSlots: number;
  slotsMax: number;
  sendersMax: number;
  standbys: string;
  isStandby: boolean;
}

const VERSION_MIN = 130_000;

export async function readAccount(connection: Connection): Promise<Account> {
  const { rows } = await query<Account>(
    connection,
    sql`SELECT quote_ident(current_user) AS role, current_setting('server_version_num')::int AS version,
        current_setting('wal_level') AS level, current_setting('synchronous_standby_names') AS standbys,
        pg_is_in_recovery() AS "isStandby",
        rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles hosted
          WHERE hosted.rolname = 'rds_replication' AND pg_has_role(hosted.oid, 'MEMBER')) AS "mayReplicate",
        current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots) AS "freeSlots",
        current_setting('max_replication_slots')::int AS "slotsMax", current_setting('max_wal_senders')::int AS "sendersMax"
      FROM pg_roles WHERE rolname = current_user`,
  );
  return rows[0] as Account;
}

export const primaryFindings = ({ isStandby }: Account): Finding[] =>
  isStandby ? [{ problem: 'The server is a standby', fix: 'Point source.url at its primary' }] : [];

export function serverFindings(account: Account, needsSlot: boolean): Finding[] {
  const { role, version, level, mayReplicate, freeSlots, slotsMax, sendersMax } = account;
  const setting = (name: string, value: string | number): string =>
    `ALTER SYSTEM SET ${name} = ${value}; -- and restart the server`;
  const all: [wrong: boolean, problem: string, fix: string][] = [
    [version < VERSION_MIN, 'The server is too old', 'Upgrade to PostgreSQL 13 or later'],
    [level !== 'logical', `wal_level is ${level}, so the WAL does not hold rows`, setting('wal_level', 'logical')],
    [sendersMax === 0, 'max_wal_senders is 0, so nobody may read the WAL', setting('max_wal_senders', 10)],
    [needsSlot && freeSlots < 1, 'No replication slot is free', setting('max_replication_slots', slotsMax + 4)],
    [!mayReplicate, 'The user lacks the REPLICATION attribute', `ALTER ROLE ${role} REPLICATION;`],
  ];
  return all.filter(([wrong]) => wrong).map(([, problem, fix]) => ({ problem, fix }));
}

/** As a standby, capture would hold up every commit, and stop them all where it waits to see one. */
export function standbyFindings({ standbys }: Account): Finding[] {
  const problem = 'synchronous_standby_names has a *, so the server could take capture for a synchronous standby';
  return standbys.includes('*') ? [{ problem, fix: 'List the standbys there by name' }] : [];
}

export function tableFindings(plan: TablePlan, table: Table | undefined, role: string): Finding[] {
  if (!table?.isTable) {
    const fix = `Create it, name its schema with ?schema= in source.url, or grant ${role} USAGE on that schema`;
    return [{ problem: `The table ${plan.name} is not on the search path`, fix }];
  }
  const { name } = table;
  const missing = missingColumns(
    plan,
    table.columns.map((column) => column.name),
  );
  if (missing.length > 0) return missing;
  const findings: Finding[] = [];
  if (!keptColumns(table).every(({ readable }) => readable)) {
    findings.push({ problem: `The user may not read ${name}`, fix: `GRANT SELECT ON ${name} TO ${role};` });
  }
  if (table.hidesRows) {
    findings.push({ problem: `Row security would hide rows of ${name}`, fix: `ALTER ROLE ${role} BYPASSRLS;` });
  }
  if (table.hasHeirs) {
    findings.push({
      problem: `Other tables inherit from ${name}`,
      fix: 'Make them its partitions, or tables of their own',
    });
  }
  if (!table.hasKey) {
    const fix = `Name its primary key there, or: ALTER TABLE ${name} ADD PRIMARY KEY (${plan.key.map(doubleQuoted).join(', ')});`;
    findings.push({
      problem: `tables.${plan.name}.key is not a unique key without nulls that is checked at once`,
      fix,
    });
  }
  return findings;
}

/** These come before the publication: once a table without an identity is in one, the server refuses its updates. */
export function loggingFindings({ plan, members }: Table): Finding[] {
  return members.flatMap(({ name, logged, identity }) => {
    if (!logged) return [{ problem: `${name} is not written to the WAL`, fix: `ALTER TABLE ${name} SET LOGGED;` }];
    if (!identity || plan.key.every((column) => identity.includes(column))) return [];
    const problem = `The replica identity of ${name} lacks tables.${plan.name}.key, so a delete would not name its row`;
    return [{ problem, fix: `ALTER TABLE ${name} REPLICA IDENTITY FULL;` }];
  });
}
