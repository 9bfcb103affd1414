import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds } from '../servers/index.js';
import { BINLOG_SERVERS, rowsOf, startSource } from './fixtures.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

const BYTES = Array.from({ length: 256 }, (_, byte) => `(x'${byte.toString(16).padStart(2, '0')}')`);
const SEQUENCES = `SELECT b FROM bytes UNION ALL SELECT CONCAT(x.b, y.b) FROM bytes x, bytes y WHERE x.b > x'7f'
  UNION ALL SELECT CONCAT(x'8f', x.b, y.b) FROM bytes x, bytes y WHERE x.b > x'7f'`;

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))('text on $name', ({ kind, newer }) => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource(kind, ['--group-concat-max-len=1000000'], newer);
  });
  afterAll(() => server?.kill());

  /** Follows the table `texts`, and compares what capture gives with what the server's own conversion does. */
  async function captured(columns: string[], ...more: string[]) {
    const url = await newSource(server, [`CREATE TABLE texts (id INT PRIMARY KEY, ${columns})`, ...more]);
    const target = await newTarget('sqlite', ['CREATE TABLE copy (id INTEGER PRIMARY KEY, whole TEXT)']);
    const sync = await open({
      source: { url },
      target: { url: target, table: 'copy', key: 'id' },
      tables: { texts: { key: 'id', groupBy: 'id' } },
      derive: ({ texts: [row] }: any) => ({ whole: JSON.stringify(row) }),
    });
    await following(sync);
    const differing = async (id: number, ...statements: string[]) => {
      await runSql(url, ...statements);
      const copy = () => rowsOf(target, `SELECT whole FROM copy WHERE id = ${id}`);
      await eventually(copy).toHaveLength(1);
      const [[right], found] = [
        await rowsOf(url, `SELECT * FROM texts WHERE id = ${id}`),
        JSON.parse((await copy())[0].whole),
      ];
      expect(Object.values(right)).not.toContain(null);
      return Object.keys(right).filter((name) => found[name] !== right[name]);
    };
    return { sync, differing };
  }

  test('has every character of every older set as the server converts it', async () => {
    const older = 'SELECT character_set_name AS name FROM information_schema.character_sets WHERE maxlen < 4';
    const sets = (await rowsOf(server.url, older)).map(({ name }) => name).filter((name) => !/utf|ucs|bin/.test(name));
    const { sync, differing } = await captured(
      sets.map((set) => `\`${set}\` MEDIUMTEXT CHARACTER SET ${set}`),
      'CREATE TABLE bytes (b VARBINARY(1))',
      `INSERT INTO bytes VALUES ${BYTES}`,
      `CREATE TABLE sequences (b VARBINARY(3)) ${SEQUENCES}`,
    );
    const all = (set: string) => `(SELECT CONVERT(GROUP_CONCAT(b SEPARATOR '') USING ${set}) FROM sequences
      WHERE CHAR_LENGTH(CONVERT(b USING ${set})) = 1 AND CAST(CONVERT(b USING ${set}) AS BINARY) = b)`;
    expect(sets.length).toBeGreaterThan(30);
    expect(await differing(1, "SET sql_mode = ''", `INSERT INTO texts VALUES (1, ${sets.map(all)})`)).toEqual([]);
    expect(await sync.verify()).toMatchObject({ ok: true });
  });

  test('is the same in labels, under every collation, and after a change of character set', async () => {
    const collations = kind === 'mariadb' ? ['latin1_nopad_bin', 'utf16_uca1400_ai_ci', 'gbk_chinese_nopad_ci'] : [];
    const { differing } = await captured([
      "choice ENUM('a', '〜') CHARACTER SET sjis DEFAULT '〜'",
      "tags SET('é', '€') CHARACTER SET latin1 DEFAULT 'é,€'",
      "plain CHAR(3) CHARACTER SET latin1 DEFAULT 'é'",
      ...['utf32_bin', ...collations].map((name) => `\`${name}\` VARCHAR(3) COLLATE ${name} DEFAULT 'é'`),
    ]);
    const insert = (id: number, text: string) => `INSERT INTO texts (id, plain) VALUES (${id}, '${text}')`;
    expect(await differing(1, insert(1, 'é'))).toEqual([]);
    const alter = (set: string) => `ALTER TABLE texts MODIFY plain CHAR(3) CHARACTER SET ${set}`;
    expect(await differing(2, alter('cp850'), insert(2, 'ü'))).toEqual([]);
    expect(await differing(3, alter('utf8mb4'), insert(3, '🚚'))).toEqual([]);
  });
});
