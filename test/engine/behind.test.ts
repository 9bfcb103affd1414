// In a rush, a batch is decided from the one that is still committing, and may be sent right behind it.
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { sql } from '../../dist/db/sql.js';
import { Committer } from '../../dist/engine/commit/committer.js';
import { Lane } from '../../dist/engine/queue/lane.js';
import { OverlapTuner } from '../../dist/engine/queue/overlap-tuner.js';
import { atOnce, outcome } from '../behaviour/shop.js';
import { databaseKinds, runSql, until } from '../servers/index.js';
import { ending, expectSound, stocked } from '../stock/fixture.js';

const SLEEP_AND_RAISE = `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN PERFORM pg_sleep(0.03); RAISE 'poison'; END $$`;
const BUSY = '(SELECT length(randomblob(5000000)))';
const IF_POISON = "(NEW.id LIKE 'poison%')";
const ON_INSERT = 'poison AFTER INSERT ON lastunit_deductions';
const ON_MYSQL = [
  `CREATE TRIGGER ${ON_INSERT} FOR EACH ROW IF ${IF_POISON} THEN DO SLEEP(0.03); SIGNAL SQLSTATE '45000'; END IF`,
];

/** Each takes its time and then fails a transaction that has a certain order: leaving it open, or ending it. */
const POISONS = {
  sqlite: Object.fromEntries(
    Object.entries({ open: 'ABORT', ended: 'ROLLBACK' }).map(([left, verb]) => [
      left,
      [`CREATE TRIGGER ${ON_INSERT} WHEN ${IF_POISON} BEGIN SELECT ${BUSY}; SELECT RAISE(${verb}, 'poison'); END`],
    ]),
  ),
  postgres: {
    open: [SLEEP_AND_RAISE, `CREATE TRIGGER ${ON_INSERT} FOR EACH ROW WHEN ${IF_POISON} EXECUTE FUNCTION refuse()`],
    ended: [
      SLEEP_AND_RAISE,
      `CREATE CONSTRAINT TRIGGER ${ON_INSERT} INITIALLY DEFERRED FOR EACH ROW WHEN ${IF_POISON} EXECUTE FUNCTION refuse()`,
    ],
  },
};

// The tuner would try whole batches too, at moments that depend on the machine's speed.
beforeEach(() => {
  vi.spyOn(OverlapTuner.prototype, 'record').mockImplementation(() => {});
  return () => vi.restoreAllMocks();
});

/** Sells 100 at a moment when the engine trusts its memory. The first and the last are in different halves. */
async function wave(shop, first: string, last = `after-${first}-99`) {
  for (let n = 0; n < 20; n++) await shop.take(`calm-${first}-${n}`, { X: 1 });
  return atOnce(100, (n) => ending(shop.take(n === 0 ? first : n === 99 ? last : `after-${first}-${n}`, { X: 1 })));
}

describe.each(databaseKinds)('on %s', (kind) => {
  const poisons = Object.entries<string[]>(POISONS[kind] ?? { open: ON_MYSQL });

  test.each(poisons)('no sale rests on a batch that failed and left its transaction %s', async (_, trigger) => {
    const { url, stock, shop } = await stocked(kind, { X: 1000 });
    await runSql(url, ...trigger);
    for (let round = 0; round < 3; round++) {
      const [poisoned, ...others] = await wave(shop, `poison${round}`);
      expect(poisoned.ok).not.toBe(true);
      const serials = others.map((result) => result.deduction?.lines[0].serial).sort((a, b) => a - b);
      expect(serials).toEqual(Array.from({ length: 99 }, (_, n) => round * 119 + 21 + n));
    }
    expect(await stock.get({ sku: 'X' })).toMatchObject({ available: 1000 - 3 * 119 });
    await expectSound(stock);
  });
});

describe.each(databaseKinds.filter((kind) => kind === 'postgres'))('on %s', (kind) => {
  test('two batches in flight are each sold once when their connection dies', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 1000 });
    const hang = SLEEP_AND_RAISE.replace(
      /PERFORM.*poison';/,
      "PERFORM pg_sleep(60) WHERE nextval('once') = 1; RETURN NEW;",
    );
    await runSql(url, 'CREATE SEQUENCE once', hang, POISONS.postgres.ended[1]);
    const selling = wave(shop, 'poison');
    const kill = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND wait_event = 'PgSleep'`;
    await until('the commit to hang', async () => (await runSql(url, kill)).length > 0);
    expect((await selling).map(outcome)).toEqual(Array(100).fill('done'));
    expect(await stock.get({ sku: 'X' })).toMatchObject({ available: 880 });
    await expectSound(stock);
  });
});

// SQLite has one writer, so the feed and its followers wait for the connection that the batches use.
test('a write that waits for the connection does not land in a failed batch that was decided ahead', async () => {
  const { url, stock, shop } = await stocked('sqlite', { X: 1000 });
  // A wave is halved only if the commit before it was slow enough to overlap.
  const slow = `CREATE TRIGGER slow AFTER INSERT ON lastunit_deductions
    WHEN NEW.id LIKE 'slow%' OR NEW.id LIKE 'calm-%-19' BEGIN SELECT ${BUSY}; END`;
  await runSql(url, 'CREATE TABLE notes (n INTEGER)', slow, ...POISONS.sqlite.open);
  const runs = vi.spyOn(Committer.prototype, 'run');
  const { takeAhead } = Lane.prototype;
  let written;
  vi.spyOn(Lane.prototype, 'takeAhead').mockImplementation(function (mayHalve) {
    const batch = takeAhead.call(this, mayHalve);
    const [database] = runs.mock.lastCall;
    if (batch) written ??= database.run([sql`INSERT INTO notes VALUES (1)`]);
    return batch;
  });
  // A batch that reads the clock anew overlaps nothing.
  let waves = 0;
  for (; !written && waves < 8; waves++) await wave(shop, `slow${waves}`, `poison${waves}`);
  expect(await written).toHaveLength(1);
  expect(await runSql(url, 'SELECT n FROM notes')).toEqual([{ n: 1 }]);
  expect(await stock.get({ sku: 'X' })).toMatchObject({ available: 1000 - waves * 119 });
  await expectSound(stock);
});
