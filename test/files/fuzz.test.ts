import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportCsv } from '../../dist/files/export.js';
import { readOrders } from '../../dist/files/orders.js';
import { bytes, levelsIn } from './reading.js';
import { workbook, workbookParts, zip } from './workbooks.js';

const runs = { numRuns: Number(process.env.FUZZ_RUNS ?? 400) };

const awkward = fc.constantFrom(...'=+-@\'",;| .0＝á杯😀<&', '1.2E+11', '#N/A', '007', 'Total', 'qty', 'onHand');
const name = fc
  .oneof(fc.string({ unit: awkward, minLength: 1, maxLength: 5 }), fc.string({ unit: 'grapheme', minLength: 1 }))
  .filter((text) => text === text.trim() && !/^\.\.?$|\p{Cc}/u.test(text));
const quantity = fc.oneof(fc.nat(2000), fc.maxSafeNat());
const levelsOf = (sku: fc.Arbitrary<string>) =>
  fc.uniqueArray(fc.tuple(sku, fc.oneof(fc.constant(''), sku), quantity), {
    selector: ([a, b]) => `${a}\n${b}`,
    minLength: 1,
    maxLength: 8,
  });
// Names that a hand-made file cannot carry: they are read as escapes, as rounded numbers, errors or totals.
const plainLevels = levelsOf(name.filter((text) => !/^'|^="[^"]*"$|E\+\d\d$|^(total|sum|#N\/A)$/i.test(text)));

/** The result, or undefined if the file is turned down with a message. Any other error is a crash. */
const outcome = <Result>(reading: Promise<Result>) =>
  reading.catch((error) => {
    if (error.code !== 'invalid_file' && error.code !== 'too_large') throw error;
    return undefined;
  });

const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.uint8Array({ maxLength: 3 })), { minLength: 1, maxLength: 3 });

function edited(file: Uint8Array, changes: [number, number, Uint8Array | string][]) {
  return changes.reduce((before, [place, cut, insert]) => {
    const at = place % (before.length + 1);
    return Buffer.concat([before.subarray(0, at), bytes(insert), before.subarray(at + cut)]);
  }, file);
}

test('any names come back unchanged from an export, and no cell of it starts a formula', async () => {
  const property = fc.asyncProperty(levelsOf(name), async (levels) => {
    const items = levels.map(([sku, location, onHand]) => ({ sku, location, onHand, held: 0, version: 1 }));
    let file = '';
    for await (const text of exportCsv({ list: async () => ({ items, next: null }) } as any)) file += text;
    expect(await levelsIn(file)).toEqual(levels);
    const firstCharacters = file.replace(/"((?:[^"]|"")*)"/g, (_, cell) => (/^[,;]/.test(cell) ? '_' : cell[0]));
    expect(firstCharacters).not.toMatch(/(^|[,;])[=+\-@＝]/m);
  });
  await fc.assert(property, runs);
});

test('any levels, in any dialect of CSV and in XLSX, are read exactly', async () => {
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r', '\n\n'),
    start: fc.constantFrom('', '\ufeff', 'Stock; all, sites\n'),
    pad: fc.constantFrom('', ' '),
    decimals: fc.constantFrom('', '.0', '.0000'),
  });
  const property = fc.asyncProperty(
    plainLevels,
    dialect,
    async (levels, { delimiter, lineEnd, start, pad, decimals }) => {
      const rows = [
        ['SKU', 'Location', 'Qty'],
        ...levels.map(([sku, at, onHand]) => [sku, at, `${onHand}${decimals}`]),
      ];
      const cell = (text: string) =>
        pad + (text.includes(delimiter) || text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text) + pad;
      expect(await levelsIn(start + rows.map((row) => row.map(cell).join(delimiter)).join(lineEnd))).toEqual(levels);
      expect(await levelsIn(workbook([rows[0], ...levels]))).toEqual(levels);
    },
  );
  await fc.assert(property, runs);
});

test('a number in any locale is read as its writer meant it, or is refused', async () => {
  const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN', 'es-ES');
  const thousandths = fc.oneof(
    fc.nat(5_000_000),
    fc.nat(5_000_000).map((whole) => whole * 1000),
  );
  const property = fc.asyncProperty(thousandths, locale, fc.nat(4), async (n, language, minimumFractionDigits) => {
    const text = (n / 1000).toLocaleString(language, { minimumFractionDigits, maximumFractionDigits: 4 });
    for (const file of [`sku;qty\nmug;${text}`, `sku,qty\nmug,"${text}"`, `sku,qty\nmug,${text}`]) {
      const levels = await outcome(levelsIn(file));
      if (levels) expect(levels).toEqual([['mug', '', n / 1000]]);
    }
  });
  await fc.assert(property, runs);
});

test('a damaged CSV file gives valid rows or a message', async () => {
  const file = bytes('Title\norder,sku,name,qty\r\n1,mug,"a, ""b""\nc",3\n1,007,杯,"1,000.0"\n2,K1,,0\n');
  const syntax = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...'",;\t\r\n\0 -.')), { maxLength: 6 });
  const property = fc.asyncProperty(fc.oneof(edits, syntax), async (changes) => {
    await outcome(readOrders(edited(file, changes), {}));
    for (const [sku, , onHand] of (await outcome(levelsIn(edited(file, changes)))) ?? []) {
      expect(sku).toMatch(/^\S(\P{Cc}*\S)?$/u);
      expect(Number.isSafeInteger(onHand) && Number(onHand) >= 0).toBe(true);
    }
  });
  await fc.assert(property, { numRuns: runs.numRuns * 3 });
});

const ROWS = [
  ['mug', 'eu', 3],
  ['007', 'us', 1000],
];

test('a workbook with damaged bytes gives the same levels or a message', async () => {
  const file = workbook([['SKU', 'Location', 'Qty'], ...ROWS]);
  const property = fc.asyncProperty(fc.nat(file.length - 1), fc.nat(7), edits, async (at, bit, changes) => {
    const flipped = Buffer.from(file);
    flipped[at] ^= 1 << bit;
    for (const damaged of [flipped, edited(file, changes)])
      expect((await outcome(levelsIn(damaged))) ?? ROWS).toEqual(ROWS);
  });
  await fc.assert(property, runs);
});

test('a workbook with damaged XML gives rows or a message', async () => {
  const parts = workbookParts({ Stock: [['SKU', 'Location', 'Qty'], ...ROWS] });
  const markup = fc.constantFrom(
    '<',
    '"',
    '&x;',
    ' r="ZZZZ9"',
    ' r="-1"',
    ' t="s"',
    ' s="9"',
    '<row/>',
    '<c/>',
    'e999',
  );
  const changes = fc.oneof(edits, fc.array(fc.tuple(fc.nat(), fc.constant(0), markup), { maxLength: 2 }));
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(parts)), changes, async (part, edit) => {
    const levels = await outcome(levelsIn(zip({ ...parts, [part]: Buffer.from(edited(bytes(parts[part]), edit)) })));
    for (const [, , onHand] of levels ?? []) expect(Number.isSafeInteger(onHand)).toBe(true);
  });
  await fc.assert(property, runs);
});
