// Behind a pooler, a rush's batches are sent ahead in chains, each of which keeps one server connection.
import pg from 'pg';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { sql } from '../../dist/db/sql.js';
import { OverlapTuner } from '../../dist/engine/queue/overlap-tuner.js';
import { atOnce } from '../behaviour/shop.js';
import { canRun, pgbouncerProgram, runSql, serverKinds, startPgBouncer, until } from '../servers/index.js';
import { ending, expectSound, open } from '../stock/fixture.js';

const UNITS = 1e9;
const routine = (name: string, body: string) =>
  `CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; RETURN NULL; END $$`;

async function pooled(poolSize: number) {
  const pooler = await startPgBouncer({ poolSize });
  onTestFinished(() => pooler.kill());
  const database = await pooler.createDatabase();
  onTestFinished(database.drop);
  return database;
}

/** Counts, by the status that the server gave, the replies that ended while a later round trip was on its way. */
function watchWire() {
  const endings = { I: 0, T: 0, E: 0 };
  const unanswered = new WeakMap<object, number>();
  const { sync } = pg.Connection.prototype;
  vi.spyOn(pg.Connection.prototype, 'sync').mockImplementation(function () {
    if (!unanswered.has(this)) {
      this.prependListener('readyForQuery', ({ status }) => {
        unanswered.set(this, (unanswered.get(this) as number) - 1);
        if (unanswered.get(this)) endings[status]++;
      });
    }
    unanswered.set(this, (unanswered.get(this) ?? 0) + 1);
    sync.call(this);
  });
  return endings;
}

describe.runIf(serverKinds.includes('postgres') && canRun('the pooler', pgbouncerProgram))('a pooled rush', () => {
  // The tuner would try whole batches too, at moments that depend on the machine's speed.
  beforeEach(() => {
    vi.spyOn(OverlapTuner.prototype, 'record').mockImplementation(() => {});
    return () => vi.restoreAllMocks();
  });

  /** Sells until `end`. Each commit takes long enough for the next batch to be sent meanwhile. */
  async function rush(poolSize: number, ...setUp: string[]) {
    const { url, directUrl } = await pooled(poolSize);
    const endings = watchWire();
    const { stock, shop } = await open(url);
    await shop.fill({ X: UNITS });
    const slow = 'CREATE TRIGGER slow AFTER INSERT ON lastunit_deductions EXECUTE FUNCTION slow()';
    await runSql(directUrl, routine('slow', 'PERFORM pg_sleep(0.003)'), slow, ...setUp);
    const serials: number[] = [];
    const unsold: string[] = [];
    const odd: string[] = [];
    let [orders, selling] = [0, true];
    const callers = atOnce(100, async () => {
      while (selling) {
        const id = `${odd.pop() ?? 'order'}-${orders++}`;
        const result = await ending(shop.take(id, { X: 1 }));
        if (result.ok) serials.push(result.deduction.lines[0].serial);
        else unsold.push(id.split('-')[0]);
      }
    });
    const stop = () => {
      selling = false;
      return callers;
    };
    onTestFinished(async () => void (await stop()));
    async function chained() {
      const before = endings.T;
      await until('a batch to be sent ahead', () => endings.T > before + 3);
    }
    async function end() {
      await stop();
      expect(serials.sort((first, second) => first - second).every((serial, at) => serial === at + 1)).toBe(true);
      expect(await shop.available('X')).toBe(UNITS - serials.length);
      await expectSound(stock);
      expect(endings.I).toBe(0);
      return unsold;
    }
    await chained();
    return { url, directUrl, endings, odd, chained, stop, end };
  }

  test('never leaves the server idle with a batch on its way, and gives the connection back at its end', async () => {
    const { directUrl, stop, chained, end } = await rush(5);
    for (let times = 0; times < 10; times++) await chained();
    await stop();
    const lent = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'`;
    await until('no open transaction', async () => (await runSql(directUrl, lent)).length === 0, 5000);
    expect(await end()).toEqual([]);
  });

  test.each(['', 'INITIALLY DEFERRED'])('sells all but an order that a trigger %s refuses', async (when) => {
    const { odd, endings, chained, end } = await rush(
      5,
      routine('refuse', "PERFORM pg_sleep(0.01); RAISE 'poison'"),
      `CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON lastunit_deductions ${when}
        FOR EACH ROW WHEN (NEW.id LIKE 'poison%') EXECUTE FUNCTION refuse()`,
    );
    let poisoned = 0;
    for (; endings.E + endings.I < 3; poisoned++) {
      odd.push('poison');
      await until('the order to be sent', () => odd.length === 0);
      await chained();
    }
    expect(await end()).toEqual(Array(poisoned).fill('poison'));
  });

  test('sells each order once when the server ends a session in a chain', async () => {
    const { directUrl, odd, chained, end } = await rush(
      5,
      'CREATE SEQUENCE once',
      routine('hang', "PERFORM pg_sleep(60) WHERE nextval('once') = 1"),
      `CREATE TRIGGER hang AFTER INSERT ON lastunit_deductions
        FOR EACH ROW WHEN (NEW.id LIKE 'hang%') EXECUTE FUNCTION hang()`,
    );
    odd.push('hang');
    const kill = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND wait_event = 'PgSleep' AND now() - query_start > '300 ms'`;
    await until('the batch to hang', async () => (await runSql(directUrl, kill)).length > 0);
    await chained();
    expect(await end()).toEqual([]);
  });

  test("lets the pooler's other clients have its only connection, with none of lastunit's settings", async () => {
    const { url, chained, end } = await rush(1);
    for (let times = 0; times < 5; times++) {
      await chained();
      expect(await runSql(url, 'SHOW lock_timeout')).toEqual([{ lock_timeout: '0' }]);
    }
    expect(await end()).toEqual([]);
  });

  test('a chain ends for the sake of a waiting client, although there is always more to send', async () => {
    const { url } = await pooled(1);
    const database = await openDatabase(url);
    onTestFinished(() => database.close());
    const slow = () => [sql`BEGIN`, sql`SELECT pg_sleep(0.01)`, sql`COMMIT`];
    const sent = await database.session(async (connection) => {
      let [last, links, served] = [connection.run(slow()), 0, false];
      for (; !served && links < 1000; links++) {
        if (links === 2) void runSql(url, 'SELECT 1').then(() => (served = true));
        const next = connection.runBehind(slow());
        await last;
        last = next;
      }
      return last.then(() => links);
    });
    expect(sent).toBeLessThan(1000);
  });

  test('a transaction that follows in a chain counts the BEGIN that it was spared among the statements that ran', async () => {
    const database = await openDatabase((await pooled(1)).url);
    onTestFinished(() => database.close());
    const failure = await ending(
      database.session(async (connection) => {
        const first = connection.runBehind([sql`BEGIN`, sql`SELECT pg_sleep(0.01)`, sql`COMMIT`]);
        await Promise.all([first, connection.runBehind([sql`BEGIN`, sql`SELECT 1`, sql`SELECT 1 / 0`, sql`COMMIT`])]);
      }),
    );
    expect(failure).toMatchObject({ code: '22012', statementsRun: 2 });
  });

  test('a failure to begin the next transaction does not pass for a failure of the one that committed', async () => {
    const { url, directUrl } = await pooled(1);
    await runSql(directUrl, 'CREATE TEXT SEARCH CONFIGURATION mine (COPY = simple)');
    const onConnect = async (connection) => void (await connection.run([sql`SET default_text_search_config = mine`]));
    const database = await openDatabase(url, { onConnect });
    onTestFinished(() => database.close());
    const spoilsTheSetting = [sql`BEGIN`, sql`DROP TEXT SEARCH CONFIGURATION mine`, sql`COMMIT`];
    const failure = await ending(database.session((connection) => connection.runBehind(spoilsTheSetting)));
    expect(await runSql(directUrl, "SELECT 1 FROM pg_ts_config WHERE cfgname = 'mine'")).toEqual([]);
    expect([failure.kind, failure.statementsRun]).toEqual(['connection', undefined]);
  });
});
