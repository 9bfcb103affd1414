import { query } from '../../../db/connection.js';
import { sql } from '../../../db/sql.js';
import type { TablePlan } from '../../plan.js';
import type { SyncLog } from '../../progress.js';
import { type Finding, missingColumns, refuseFindings } from '../source.js';
import { hasBinlog, isFilteredOut, laxFlushes, type Server, texts } from './server.js';

const quoted = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

const SETTINGS: [name: string, wanted: string, why: string][] = [
  ['binlog_format', 'ROW', 'statements do not say which rows changed'],
  ['binlog_row_image', 'FULL', 'events would lack columns'],
  ['binlog_row_metadata', 'FULL', 'values would be swapped silently after an ALTER TABLE'],
  ['binlog_row_value_options', '', 'events would hold only parts of JSON values'],
  ['binlog_transaction_compression', 'OFF', 'compressed transactions cannot be read'],
];

const setting = ({ isMariaDb }: Server, name: string, value: string): string =>
  isMariaDb ? `SET GLOBAL ${name} = ${value}; -- and in my.cnf` : `SET PERSIST ${name} = ${value};`;

const flushFindings = (source: Server): Finding[] =>
  laxFlushes(source).map(({ name, value }) => ({
    problem: `${name} is ${value}, so each crash of the source calls for sync verify --repair`,
    fix: setting(source, name, '1'),
  }));

function settingFindings(source: Server): Finding[] {
  const { settings } = source;
  const findings = SETTINGS.flatMap(([name, wanted, why]) => {
    const value = settings.get(name) ?? wanted;
    const fix = setting(source, name, `'${wanted}'`);
    return value === wanted ? [] : [{ problem: `${name} is ${value}, so ${why}`, fix }];
  });
  if (!settings.has('binlog_row_metadata')) {
    findings.push({ problem: 'The binlog cannot name its columns', fix: 'Upgrade to MySQL 8.0 or MariaDB 10.5' });
  }
  if (!hasBinlog(source))
    findings.push({ problem: 'The binlog is off', fix: 'Add log_bin to my.cnf, and restart the server' });
  return findings;
}

async function accountOf({ database }: Server): Promise<string> {
  const user = texts((await query(database, sql`SELECT CURRENT_USER()`)).rows)[0]?.[0] ?? '';
  const at = user.lastIndexOf('@');
  return `${quoted(user.slice(0, at))}@${quoted(user.slice(at + 1))}`;
}

async function grantFindings(source: Server, account: string, streams: boolean): Promise<Finding[]> {
  const grants = texts((await query(source.database, sql`SHOW GRANTS`)).rows).flat();
  const global = grants.map((grant) => /^GRANT (.*) ON \*\.\* TO /.exec(grant)?.[1]).join();
  const needs: [privilege: string, held: boolean, why: string][] = [
    ['REPLICATION CLIENT', /REPLICATION CLIENT|BINLOG MONITOR/.test(global), "list the binlog's files"],
    ['REPLICATION SLAVE', !streams || /REPLICATION (SLAVE|REPLICA)(,|$)/.test(global), 'read the binlog'],
    [
      'RELOAD',
      source.isMariaDb || /RELOAD|FLUSH_TABLES|LOCK TABLES/.test(grants.join()),
      "fix a snapshot's place in the binlog",
    ],
  ];
  return needs
    .filter(([, held]) => !held && !global.includes('ALL PRIVILEGES'))
    .map(([privilege, , why]) => ({
      problem: `The user may not ${why}`,
      fix: `GRANT ${privilege} ON *.* TO ${account};`,
    }));
}

async function filterFindings(source: Server): Promise<Finding[]> {
  const fix = 'Change binlog_do_db or binlog_ignore_db in my.cnf, and restart';
  return (await isFilteredOut(source)) ? [{ problem: `The binlog leaves out ${source.plan.database}`, fix }] : [];
}

async function tableFindings(source: Server, table: TablePlan, account: string): Promise<Finding[]> {
  const { name, key } = table;
  const columns = source.columns.get(name) ?? [];
  if (columns.length === 0) {
    const fix = `GRANT SELECT ON ${quoted(source.plan.database ?? '')}.${quoted(name)} TO ${account};`;
    return [{ problem: `The table ${name} is missing, or the user may not read it`, fix }];
  }
  const missing = missingColumns(
    table,
    columns.map((column) => column.name),
  );
  if (missing.length > 0) return missing;
  const { rows } = await query(
    source.database,
    sql`SELECT index_name FROM information_schema.statistics
      WHERE table_schema = DATABASE() AND table_name = ${name} AND non_unique = 0
      GROUP BY index_name HAVING COUNT(*) = SUM(COALESCE(column_name, '') IN (${sql.join(key)}))`,
  );
  if (rows.length > 0 && !columns.some((column) => column.nullable && key.includes(column.name))) return [];
  const fix = `Name its primary key there, or: ALTER TABLE ${quoted(name)} ADD PRIMARY KEY (${key.map(quoted).join(', ')});`;
  return [{ problem: `tables.${name}.key is not a unique key without nulls`, fix }];
}

async function cascadeFindings({ database, plan, settings }: Server): Promise<Finding[]> {
  // From 9.6, MySQL runs cascades above the storage engine, and logs their rows, unless this setting turns that off.
  if (settings.get('innodb_native_foreign_keys') === 'OFF') return [];
  const { rows } = await query(
    database,
    sql`SELECT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints
      WHERE constraint_schema = DATABASE() AND table_name IN (${sql.join([...plan.tables.keys()])})`,
  );
  return texts(rows).flatMap(([table = '', name = '', onDelete, onUpdate]) => {
    const silent = [`ON DELETE ${onDelete}`, `ON UPDATE ${onUpdate}`].filter((rule) => /CASCADE|SET/.test(rule));
    const problem = `${table} has ${silent.join(' and ')}, whose changes the binlog leaves out until sync verify --repair finds them`;
    const fix = `ALTER TABLE ${quoted(table)} DROP FOREIGN KEY ${quoted(name)}; -- and add it again as RESTRICT`;
    return silent.length > 0 ? [{ problem, fix }] : [];
  });
}

/** Throws one error that lists everything in the way, each with its fix. Cascading keys and lax flushes are only warned of. */
export async function checkServer(source: Server, captures: boolean, log: SyncLog): Promise<void> {
  const account = await accountOf(source);
  const findings = captures ? settingFindings(source) : [];
  if (captures || hasBinlog(source)) findings.push(...(await grantFindings(source, account, captures)));
  for (const table of source.plan.tables.values()) findings.push(...(await tableFindings(source, table, account)));
  if (captures && findings.length === 0) findings.push(...(await filterFindings(source)));
  const warnings = [...(await cascadeFindings(source)), ...(captures ? flushFindings(source) : [])];
  for (const { problem, fix } of warnings) log.warn({ fix }, problem);
  refuseFindings(source.database, findings);
}
