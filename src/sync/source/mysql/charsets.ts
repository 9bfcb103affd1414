// A snapshot gets its text as the server converts it. The binlog client's tables differ from the server's in most of the
// older character sets, latin1 among them, so rows in those sets are converted by tables that the server gives.
import { query } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { DatabaseError } from '../../../db/failure.js';
import { sql } from '../../../db/sql.js';
import { type Server, texts } from './server.js';

/** Takes a string that has one character for each byte. */
export type Convert = (bytes: string) => string;

const COVERS_UNICODE = /^(utf|ucs2|gb18030|binary)/;
const BYTES = sql.raw(Array.from({ length: 256 }, (_, byte) => `SELECT UNHEX(HEX(${byte})) AS b`).join(' UNION ALL '));

async function readConversion(database: Database, charset: string): Promise<Convert> {
  const stored = sql`CONVERT(sequence USING ${sql.id(charset)})`;
  // Only EUC has characters of three bytes, and they all start alike.
  const { rows } = await query<{ sequence: Buffer; text: string | null }>(
    database,
    sql`WITH bytes AS (${BYTES}), leads AS (SELECT b FROM bytes WHERE b > x'7f' AND EXISTS (
        SELECT 1 FROM information_schema.character_sets WHERE character_set_name = ${charset} AND maxlen > 1))
      SELECT sequence, CONVERT(${stored} USING utf8mb4) AS text FROM (SELECT b AS sequence FROM bytes
        UNION ALL SELECT CONCAT(leads.b, bytes.b) FROM leads, bytes
        UNION ALL SELECT CONCAT(x'8f', leads.b, bytes.b) FROM leads, bytes) AS sequences
      WHERE CHAR_LENGTH(${stored}) = 1 AND CAST(${stored} AS BINARY) = sequence`,
  );
  const table = new Map(rows.map(({ sequence, text }) => [sequence.toString('latin1'), text ?? '?']));
  const changed = [...table].filter(([sequence, text]) => sequence !== text).map(([sequence]) => sequence);
  const ofLength = (length: number): string => {
    const leads = new Set(changed.filter((sequence) => sequence.length === length).map((each) => each.charCodeAt(0)));
    return `[${[...leads].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('')}]${'.'.repeat(length - 1)}`;
  };
  const sequences = new RegExp([3, 2, 1].map(ofLength).join('|'), 'gs');
  return (bytes) => bytes.replace(sequences, (sequence) => table.get(sequence) ?? '?');
}

/** The source's character sets. */
export class Charsets {
  private byCollation = new Map<number, string>();
  private readonly conversions = new Map<string, Convert>();
  private readonly met = new Set<string>();

  /** Call it before the binlog is read, since an event cannot wait for the server. */
  async load({ database, columns }: Server): Promise<void> {
    const { rows } = await query(
      database,
      sql`SELECT id, character_set_name FROM information_schema.collations WHERE id IS NOT NULL
        /*M!101001 UNION SELECT id, character_set_name FROM information_schema.collation_character_set_applicability */`,
    );
    this.byCollation = new Map(texts(rows).map(([id, name = '']) => [Number(id), name]));
    for (const { charset } of [...columns.values()].flat()) if (charset) this.met.add(charset);
    for (const charset of this.met) {
      if (COVERS_UNICODE.test(charset) || this.conversions.has(charset)) continue;
      this.conversions.set(charset, await readConversion(database, charset));
    }
  }

  nameOf(collation: number): string | undefined {
    return this.byCollation.get(collation);
  }

  /** Nothing where the client converts as the server does. */
  conversionOf(charset: string): Convert | undefined {
    const convert = this.conversions.get(charset);
    if (convert || COVERS_UNICODE.test(charset)) return convert;
    this.met.add(charset);
    throw new DatabaseError('connection', `the binlog is read again, to take in the character set ${charset}`);
  }
}
