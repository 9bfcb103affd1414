import { openRows } from 'lastunit/rows';
import mysql from 'mysql2';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { Packets, spell } from '../../dist/db/mysql-packets.js';
import { sql } from '../../dist/db/sql.js';
import { proxysqlPath, runSql, serverKinds, startProxy } from '../servers/index.js';
import { ending, freshUrl } from '../stock/fixture.js';
import { giveId, proxySqlSuite } from './proxysql.js';

/** MariaDB's own capabilities are four bytes of the greeting, which a proxy leaves at zero. */
function hideExtensions(greeting: Buffer) {
  greeting.writeUInt32LE(0, greeting.indexOf(0, 5) + 28);
}

describe.each(serverKinds.filter((kind) => kind !== 'postgres'))('packets to %s', (kind) => {
  async function watched(onGreeting?: (bytes: Buffer) => void) {
    const proxy = await startProxy(await freshUrl(kind));
    onTestFinished(() => proxy.close());
    const sent: string[] = [];
    // A query's packet may have two bytes of attributes before its text.
    const onRequest = (bytes: Buffer) => bytes[4] === 3 && sent.push(bytes.toString('latin1', bytes[5] === 0 ? 7 : 5));
    Object.assign(proxy, { onGreeting, onRequest });
    const database = await openDatabase(proxy.url);
    onTestFinished(() => database.close());
    return { url: proxy.url, database, sent };
  }

  test('start by naming a variable behind a proxy, and have the same results', async () => {
    const { database, sent } = await watched(giveId(2 ** 31));
    expect(await database.run([sql`SELECT 1 AS n`])).toEqual([{ rows: [{ n: 1 }], matched: 1 }]);
    expect(await ending(database.run([sql`SELECT 1`, sql`SELECT nothing`]))).toMatchObject({ statementsRun: 1 });
    expect(await ending(database.run([sql`SELECT nothing`]))).toMatchObject({ statementsRun: 0 });
    expect(sent.slice(1).filter((text) => !text.startsWith('DO @lastunit;'))).toEqual([]);
    expect(sent).toContain('DO @lastunit;SELECT 1 AS n');
  });

  test('have nothing added on a direct connection, once it is set up', async () => {
    const { database, sent } = await watched();
    await database.run([sql`SELECT 1`]);
    expect(sent.slice(2)).toEqual(['SELECT 1']);
  });

  test('hold one statement each in a transaction, where the server needs that', async () => {
    const { url, sent } = await watched();
    const client = mysql.createConnection({ uri: url, multipleStatements: true });
    onTestFinished(() => client.destroy());
    const packets = Object.assign(new Packets(client), { areShared: false });
    await packets.run([sql`BEGIN`, sql`SELECT 1`, sql`SELECT 2`, sql`COMMIT`, sql`SELECT 3`].map(spell));
    expect(sent).toEqual(['DO @lastunit;BEGIN', 'SELECT 1', 'SELECT 2', 'COMMIT', 'DO @lastunit;SELECT 3']);
  });

  test.each([undefined, { compare: 'word' }])(
    'bring rows its JSON, where a proxy drops the mark on it: %j',
    async (guard) => {
      const { url } = await watched(hideExtensions);
      await runSql(
        url,
        'CREATE TABLE notes (id INT PRIMARY KEY, list JSON, word JSON, absent JSON)',
        `INSERT INTO notes VALUES (1, '[1]', '"[2]"', NULL)`,
      );
      const rows = await openRows({ url });
      onTestFinished(() => rows.close());
      const notes = rows.table({ name: 'notes', key: 'id', guard });
      await notes.update(1, ({ list, word }) => ({ list: [...list, word] }));
      expect((await notes.update(1, () => undefined)).row).toEqual({
        id: 1,
        list: [1, '[2]'],
        word: '[2]',
        absent: null,
      });
    },
  );

  if (proxysqlPath) describe('through ProxySQL', () => proxySqlSuite(kind));
});
