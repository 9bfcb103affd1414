import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, realpathSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { promisify } from 'node:util';
import { openStock } from 'lastunit';
import { connect } from 'lastunit/client';
import { expect, onTestFinished, test } from 'vitest';
import {
  canRun,
  databaseKinds,
  databasePrograms,
  debianProgram,
  freePort,
  pathOf,
  runSql,
  startDatabase,
  temporaryDir,
} from '../servers/index.js';
import { MAIN, order, serve } from './running-service.js';

const run = promisify(execFile);
const manual = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8');
const blockWith = (words: string) =>
  [...manual.matchAll(/```\w+\n(.*?)```/gs)].find(([, code]) => code.includes(words))?.[1] as string;

const sqliteShell = debianProgram('The SQLite shell', 'sqlite3', 'sqlite3');
const kinds = databaseKinds.filter((kind) => kind !== 'sqlite' || canRun('the SQLite backup', sqliteShell));

/** A database called `shop`, and the manual's commands with what they need to reach it. */
async function site(kind: (typeof kinds)[number], folder: string) {
  if (kind === 'sqlite') {
    const urlOf = (name: string) => `sqlite:${folder}/${name}.db`;
    return { urlOf, serviceUrl: urlOf('shop'), grants: [], backup: blockWith('VACUUM'), env: {} };
  }
  const server = await startDatabase(kind);
  onTestFinished(() => server.stop());
  const { url } = await server.createDatabase('shop');
  const postgres = kind === 'postgres';
  const programs = kind === 'mariadb' ? ['mariadb-dump', 'mariadb'] : ['mysqldump', 'mysql'];
  const login = `--no-defaults --host=127.0.0.1 --port=${server.port} --user=root`;
  return {
    urlOf: (name: string) => url.replace(/shop$/, name),
    serviceUrl: url.replace(/\w+@/, 'stock_service:change-me@') + (kind === 'mysql' ? '?sslmode=no-verify' : ''),
    grants: blockWith(postgres ? 'ALL TABLES' : 'IDENTIFIED')
      .trim()
      .split('\n'),
    backup: postgres
      ? blockWith('pg_dump')
      : blockWith('mysqldump').replace(/^mysql(dump)?/gm, (_all, dump) => `${programs[dump ? 0 : 1]} ${login}`),
    env: {
      PGHOST: '127.0.0.1',
      PGPORT: String(server.port),
      PGUSER: 'postgres',
      PATH: dirname(realpathSync(pathOf(databasePrograms[kind]))) + delimiter + process.env.PATH,
    },
  };
}

test.each(kinds)("on %s, the manual's grants are enough, and its backup restores a whole ledger", async (kind) => {
  const cwd = temporaryDir('backup');
  const { urlOf, serviceUrl, grants, backup, env } = await site(kind, cwd);
  await run(process.execPath, [MAIN, 'migrate', '--db', urlOf('shop')]);
  await runSql(urlOf('shop'), ...grants);
  const service = await serve({ db: serviceUrl, args: ['--no-migrate'] });
  onTestFinished(() => service.stop());
  const client = connect({ url: service.url });

  const sku = "马克杯 😀 \\'";
  const claim = { id: 'claim', owner: 'p', holdSeconds: 600, lines: [{ sku, quantity: 2, ownerLimit: 2 }] };
  const { results } = await client.batch({
    commands: [
      { type: 'adjust', id: 'd', lines: [{ sku, delta: 5 }], reason: sku },
      { type: 'count', id: 'c', lines: [{ sku, onHand: 1e6 }] },
      { type: 'deduct', ...claim },
      { type: 'cancel', id: 'barred' },
    ],
  });
  results.push(
    await client.confirm({ id: 'claim' }),
    await client.giveBack({ ...order('r', sku), deductionId: 'claim' }),
  );
  expect(results.filter(({ ok }) => !ok)).toEqual([]);

  const orders = [];
  let backingUp = true;
  const restored = run('sh', ['-ec', backup], { cwd, env: { ...process.env, ...env } }).finally(() => {
    backingUp = false;
  });
  restored.catch(() => {});
  while (backingUp) {
    orders.push(order(`o${orders.length}`, sku));
    await client.deduct(orders.at(-1));
  }
  await restored;

  const copy = await openStock({ url: urlOf('restored'), migrate: false });
  expect((await copy.audit()).problems).toEqual([]);
  expect(await copy.deduct(claim)).toMatchObject({ ok: true, replayed: true });
  expect(await copy.deduct(order('barred', sku))).toMatchObject({ code: 'cancelled' });
  await Promise.all(orders.map((each) => copy.deduct(each)));
  expect(await copy.get({ sku })).toEqual(await client.get({ sku }));
  await Promise.all([copy.close(), client.close()]);
});

test('the manual names every metric', async () => {
  const env = { LASTUNIT_WEBHOOK_SECRET: randomBytes(32).toString('base64') };
  const service = await serve({ args: ['--webhook', `http://127.0.0.1:${await freePort()}/`], env });
  const names = [...(await service.ask('/metrics')).text.matchAll(/^# TYPE lastunit_(\w+)/gm)].map(([, name]) => name);
  await service.stop();
  expect(names).toEqual(expect.arrayContaining(['commands_total', 'webhook_lag_seconds']));
  expect(names.filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});
