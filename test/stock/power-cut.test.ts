import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MAIN, order, serve } from '../http/running-service.js';
import {
  canRun,
  type Disk,
  diskPrograms,
  mountDisk,
  pgbouncerProgram,
  runSql,
  serverKinds,
  startOnDisk,
  startPgBouncer,
} from '../servers/index.js';
import { begin, open, recordingErrors, stocked } from './fixture.js';

const run = promisify(execFile);
const hasDisk = canRun('power cuts', ...diskPrograms);

async function newDisk(): Promise<Disk> {
  const disk = await mountDisk();
  onTestFinished(() => disk.remove());
  return disk;
}

/** Runs a program that is killed as soon as it has its last answer, so that it closes and flushes nothing more. */
async function dieAfter(code: string, url: string): Promise<void> {
  const program = `import { openStock } from 'lastunit';
    import { openRows } from 'lastunit/rows';
    const url = process.argv[1];
    ${code};
    process.kill(process.pid, 'SIGKILL');`;
  const ending = run(process.execPath, ['--input-type=module', '-e', program, url]);
  await expect(ending).rejects.toMatchObject({ signal: 'SIGKILL' });
}

const COUPONS = "(await openRows({ url })).table({ name: 'coupon', key: 'id' })";
const WRITES = [
  {
    code: `const stock = await openStock({ url });
      await stock.adjust({ id: 'in', lines: [{ sku: 'mug', delta: 5 }] });
      await stock.deduct({ id: 'a', lines: [{ sku: 'mug', quantity: 2 }] })`,
    proof: 'SELECT id FROM lastunit_deductions',
  },
  { code: `await ${COUPONS}.decrement(1, { column: 'stock', by: 2 })`, proof: 'SELECT id FROM coupon WHERE stock = 3' },
  { code: `await ${COUPONS}.update(1, () => ({ stock: 9 }))`, proof: 'SELECT id FROM coupon WHERE stock = 9' },
];

/** Each write has a cut of its own, since any later flush would save it too. */
async function expectEachWriteKept(url: string, cutPower: () => Promise<void>): Promise<void> {
  await runSql(url, 'CREATE TABLE coupon (id INTEGER PRIMARY KEY, stock INTEGER)', 'INSERT INTO coupon VALUES (1, 5)');
  for (const { code, proof } of WRITES) {
    await dieAfter(code, url);
    await cutPower();
    expect(await runSql(url, proof), code).toHaveLength(1);
  }
}

describe.runIf(hasDisk && serverKinds.includes('postgres'))('PostgreSQL with synchronous_commit=off', () => {
  const ways = ['directly', ...(canRun('power cuts behind a pooler', pgbouncerProgram) ? ['through PgBouncer'] : [])];
  test.each(ways)('keeps what was answered %s', async (way) => {
    const server = await startOnDisk('postgres', { args: ['--synchronous_commit=off', '--wal_writer_delay=10s'] });
    onTestFinished(() => server.remove());
    const pooler = way === 'directly' ? undefined : await startPgBouncer({ serverUrl: server.url });
    onTestFinished(() => pooler?.kill());
    await expectEachWriteKept(pooler?.through(server.url) ?? server.url, async () => {
      await pooler?.kill();
      await server.cutPower();
      await pooler?.restart();
    });
  });
});

describe.runIf(hasDisk).each(serverKinds.filter((kind) => kind !== 'postgres'))('%s with a binlog', (kind) => {
  test('keeps what was answered with sync_binlog=1, and without it an error says that it may not', async () => {
    const server = await startOnDisk(kind, { args: ['--log-bin=binlog', '--server-id=1'] });
    onTestFinished(() => server.remove());
    const { url } = await server.createDatabase();
    await dieAfter(WRITES[0].code, url);
    await server.cutPower();
    expect(await runSql(url, WRITES[0].proof)).toHaveLength(1);
    const { errors, logger } = recordingErrors();
    await open(url, { logger });
    expect(errors).toEqual([]);
    await runSql(url, 'SET GLOBAL sync_binlog = 0');
    await open(url, { logger });
    expect(errors).toEqual([expect.stringMatching(/sync_binlog is not 1.*can lose orders/)]);
  });
});

describe.runIf(hasDisk)('SQLite', () => {
  test('keeps what was answered', async () => {
    const disk = await newDisk();
    await expectEachWriteKept(`sqlite:${disk.dir}/shop.db`, disk.cutPower);
  });

  describe('after a commit that its caller did not flush', () => {
    /** Whether the caller's deduction is there after a cut, with `meanwhile` asked of a service before it. */
    async function outlivesCut(meanwhile: (service: Awaited<ReturnType<typeof serve>>) => Promise<void>) {
      const disk = await newDisk();
      const service = await serve({ db: `sqlite:${disk.dir}/shop.db` });
      onTestFinished(() => service.kill());
      await service.stock('mug', 5);
      await dieAfter(
        `const { DatabaseSync } = await import('@photostructure/sqlite');
        const stock = await openStock({ url });
        const db = new DatabaseSync(url.slice('sqlite:'.length), { timeout: 5000 });
        db.exec('PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE');
        await stock.within(db).deduct(${JSON.stringify(order('a', 'mug'))});
        db.exec('COMMIT')`,
        service.db,
      );
      await meanwhile(service);
      await service.kill();
      await disk.cutPower();
      return (await runSql(service.db, 'SELECT id FROM lastunit_deductions')).length === 1;
    }

    test('the cut loses it', async () => {
      expect(await outlivesCut(async (service) => expect(await service.available('mug')).toBe(4))).toBe(false);
    });

    test('a repeat that is answered with success keeps it', async () => {
      const kept = await outlivesCut(async ({ ask }) => {
        expect((await ask('/v1/deductions', order('a', 'mug'))).body).toMatchObject({ ok: true, replayed: true });
      });
      expect(kept).toBe(true);
    });

    test('a reader who is given its event keeps it, so that no other event gets that number', async () => {
      const kept = await outlivesCut(async ({ ask }) => {
        expect((await ask('/v1/events')).body.items.at(-1).item).toMatchObject({ available: 4 });
      });
      expect(kept).toBe(true);
    });
  });
});

test.runIf(hasDisk)('what is pruned is in the archive after a cut', async () => {
  const disk = await newDisk();
  const archive = join(disk.dir, 'pruned.jsonl');
  const { url, stock } = await stocked('sqlite', { mug: 5 });
  await stock.deduct(order('a', 'mug'));
  await run(process.execPath, [MAIN, 'prune', '--older-than', '0s', '--archive', archive, '--db', url]);
  await disk.cutPower();
  expect(await stock.getDeduction({ id: 'a' })).toBeUndefined();
  expect(readFileSync(archive, 'utf8')).toContain('"id":"a"');
});

test.each([
  ['NORMAL', 1],
  ['FULL', 0],
])('`within` on a SQLite connection with synchronous=%s logs %i error', async (level, count) => {
  const { errors, logger } = recordingErrors();
  const opened = await open((await stocked('sqlite', { mug: 5 })).url, { logger });
  const caller = await begin(opened);
  caller.driver.exec(`COMMIT; PRAGMA synchronous = ${level}; BEGIN`);
  for (const id of ['a', 'b'])
    expect(await opened.stock.within(caller.driver).deduct(order(id, 'mug'))).toMatchObject({ ok: true });
  expect(errors).toEqual(Array(count).fill(expect.stringContaining('PRAGMA synchronous = FULL')));
});

test.runIf(serverKinds.includes('postgres')).each([
  ['off', 1],
  ['local', 0],
])('`within` on a PostgreSQL connection with synchronous_commit=%s logs %i error', async (level, count) => {
  const { errors, logger } = recordingErrors();
  const opened = await open((await stocked('postgres', { mug: 5 })).url, { logger });
  const { driver } = await begin(opened);
  await driver.query(`SET synchronous_commit = ${level}`);
  for (const id of ['a', 'b'])
    expect(await opened.stock.within(driver).deduct(order(id, 'mug'))).toMatchObject({ ok: true });
  expect(errors).toEqual(Array(count).fill(expect.stringContaining('synchronous_commit = on')));
});
