import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { sql } from '../../dist/db/sql.js';
import { serverKinds } from '../servers/index.js';
import { freshUrl } from '../stock/fixture.js';

const QUOTED = ['a"b', 'ends in \\', '\\"', '{a,b}', '[1]', ' ', '', 'null', 'NULL', null, '杯子🙂', '\u2028\u007f'];
const ESCAPED = ['a\nb', '\t', '\r', '\b', '\f', '\u0001', '\\n', '\\\n', '\\u0041'];

test.for(serverKinds.filter((kind) => kind === 'postgres'))(
  'each text of an array reaches %s as it is',
  async (kind) => {
    const database = await openDatabase(await freshUrl(kind));
    onTestFinished(() => database.close());
    for (const texts of [[], QUOTED, ...ESCAPED.map((text) => [...QUOTED, text])]) {
      const [result] = await database.run([sql`SELECT unnest(${texts}::text[]) AS cell`]);
      expect(result.rows.map(({ cell }) => cell)).toEqual(texts);
    }
  },
);
