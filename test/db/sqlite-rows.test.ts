import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { sql } from '../../dist/db/sql.js';
import { freshUrl } from '../stock/fixture.js';

test("a prepared SELECT * on SQLite names each cell rightly after its table's columns change", async () => {
  const database = await openDatabase(await freshUrl('sqlite'));
  onTestFinished(() => database.close());
  const results = await database.run([
    sql`CREATE TABLE things (a INTEGER, b BLOB)`,
    sql`INSERT INTO things VALUES (9007199254740993, x'0102')`,
    sql`SELECT * FROM things`,
    sql`ALTER TABLE things DROP COLUMN a`,
    sql`ALTER TABLE things ADD COLUMN c INTEGER DEFAULT 3`,
    sql`SELECT * FROM things`,
  ]);
  expect(results[2].rows).toStrictEqual([{ a: 9007199254740993n, b: Buffer.from([1, 2]) }]);
  expect(results[5].rows).toStrictEqual([{ b: Buffer.from([1, 2]), c: 3 }]);
});
