import { posix } from 'node:path';
import { XLSX_INDEX_BYTES_MAX, XLSX_STRINGS_BYTES_MAX, XLSX_STRINGS_MAX } from '../../limits.js';
import { tooLarge } from '../../notes/error.js';
import { type NumberStyle, numberStyle } from './number-style.js';
import { localName, unescaped, type XmlListener, xmlParser } from './xml.js';
import type { Zip } from './zip.js';

export interface Workbook {
  zip: Zip;
  sheets: { name: string; part: string; hidden: boolean }[];
  strings: string[];
  styles: NumberStyle[];
}

async function readXml(zip: Zip, part: string, listener: XmlListener): Promise<void> {
  const parser = xmlParser(listener);
  for await (const text of zip.text(part)) parser.write(text);
  parser.close();
}

async function readIndex(zip: Zip, part: string, listener: XmlListener): Promise<void> {
  if (zip.size(part) > XLSX_INDEX_BYTES_MAX) throw tooLarge('indexBytes', XLSX_INDEX_BYTES_MAX);
  await readXml(zip, part, listener);
}

export async function openWorkbook(zip: Zip): Promise<Workbook> {
  const parts = new Map<string | undefined, { kind: string; part: string }>();
  await readIndex(zip, 'xl/_rels/workbook.xml.rels', {
    open(_, { Id, Type = '', Target }) {
      if (Target) parts.set(Id, { kind: posix.basename(Type), part: posix.resolve('/xl', Target).slice(1) });
    },
  });
  const partOf = (kind: string): string | undefined =>
    [...parts.values()].find((entry) => entry.kind === kind && zip.has(entry.part))?.part;

  const sheets: Workbook['sheets'] = [];
  const seen = new Set<string>();
  await readIndex(zip, 'xl/workbook.xml', {
    open(tag, attributes) {
      const [, id] = Object.entries(attributes).find(([name]) => localName(name) === 'id') ?? [];
      const { kind, part = '' } = parts.get(id) ?? {};
      if (tag !== 'sheet' || kind !== 'worksheet' || seen.has(part)) return;
      if (!zip.has(part)) throw new Error(`it has no ${part}`);
      seen.add(part);
      sheets.push({ name: attributes.name ?? '', part, hidden: (attributes.state ?? 'visible') !== 'visible' });
    },
  });

  const [stringsPart, stylesPart] = [partOf('sharedStrings'), partOf('styles')];
  const strings = stringsPart ? await readStrings(zip, stringsPart) : [];
  return { zip, sheets, strings, styles: stylesPart ? await readStyles(zip, stylesPart) : [] };
}

async function readStrings(zip: Zip, part: string): Promise<string[]> {
  if (zip.size(part) > XLSX_STRINGS_BYTES_MAX) throw tooLarge('stringBytes', XLSX_STRINGS_BYTES_MAX);
  const strings: string[] = [];
  await readXml(zip, part, {
    close(tag, text) {
      if (tag === 'si' && strings.push(unescaped(text)) > XLSX_STRINGS_MAX) throw tooLarge('strings', XLSX_STRINGS_MAX);
    },
  });
  return strings;
}

async function readStyles(zip: Zip, part: string): Promise<NumberStyle[]> {
  const custom = new Map<number, NumberStyle>();
  const styles: NumberStyle[] = [];
  let inCellStyles = false;
  await readIndex(zip, part, {
    open(tag, { numFmtId, formatCode = '' }) {
      const id = Number(numFmtId);
      if (tag === 'numFmt') custom.set(id, numberStyle(id, formatCode));
      if (tag === 'cellXfs') inCellStyles = true;
      if (tag === 'xf' && inCellStyles) styles.push(custom.get(id) ?? numberStyle(id));
    },
  });
  return styles;
}
