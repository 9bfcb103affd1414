import { crc32, deflateRawSync } from 'node:zlib';

/** A zip of these parts. `declaredSize` makes its directory lie about every part. */
export function zip(parts: Record<string, string | Buffer>, declaredSize?: number) {
  const bodies: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(parts)) {
    const [name, data] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(data);
    const fields = Buffer.alloc(26);
    fields.writeUInt16LE(20, 0);
    fields.writeUInt16LE(8, 4);
    fields.writeUInt32LE(crc32(data), 10);
    fields.writeUInt32LE(packed.length, 14);
    fields.writeUInt32LE(declaredSize ?? data.length, 18);
    fields.writeUInt16LE(name.length, 22);
    const place = Buffer.alloc(14);
    place.writeUInt32LE(offset, 10);
    directory.push(Buffer.concat([Buffer.from('504b01021400', 'hex'), fields, place, name]));
    bodies.push(Buffer.concat([Buffer.from('504b0304', 'hex'), fields, name, packed]));
    offset += 30 + name.length + packed.length;
  }
  const end = Buffer.alloc(22);
  end.write('504b0506', 'hex');
  end.writeUInt16LE(bodies.length, 8);
  end.writeUInt16LE(bodies.length, 10);
  end.writeUInt32LE(Buffer.concat(directory).length, 12);
  end.writeUInt32LE(offset, 16);
  return Buffer.concat([...bodies, ...directory, end]);
}

/** Text, a number, nothing, or a cell's own attributes and XML. */
type Cell = string | number | null | { attributes?: string; xml: string };

export const DATE_STYLE = 's="1"';

const FORMATS = ['0.00', '"SKU-"00000', '000\\-0000', '"No. "General', '#,##0', '0" pcs"', '00000;[Red]\\-0'];
const FORMATS_XML = FORMATS.map((code, i) => `<numFmt numFmtId="${164 + i}" formatCode='${code}'/>`).join('');
const STYLES_XML = [0, 14, ...FORMATS.map((_, i) => 164 + i)].map((id) => `<xf numFmtId="${id}"/>`).join('');

/** A number in one of the formats that these workbooks have. */
export const formatted = (number: number, code: string) => ({
  attributes: `s="${2 + FORMATS.indexOf(code)}"`,
  xml: `<v>${number}</v>`,
});

function cellXml(cell: Cell) {
  if (cell === null) return '<c/>';
  if (typeof cell === 'number') return `<c><v>${cell}</v></c>`;
  if (typeof cell === 'object') return `<c ${cell.attributes ?? ''}>${cell.xml}</c>`;
  return `<c t="inlineStr"><is><t>${cell.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</t></is></c>`;
}

/** The parts of a workbook. A sheet whose name starts with a dot is hidden. */
export function workbookParts(sheets: Record<string, Cell[][]>) {
  const names = Object.keys(sheets);
  const state = (name: string) => (name.startsWith('.') ? 'hidden' : 'visible');
  const entries = names.map((name, i) => `<sheet name="${name}" state="${state(name)}" r:id="s${i}"/>`);
  const links = names.map((_, i) => `<Relationship Id="s${i}" Type="x/worksheet" Target="worksheets/${i}.xml"/>`);
  const parts: Record<string, string> = {
    'xl/workbook.xml': `<workbook><sheets>${entries.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${links.join('')}<Relationship Id="y" Type="x/styles" Target="/xl/styles.xml"/></Relationships>`,
    'xl/styles.xml': `<styleSheet><numFmts>${FORMATS_XML}</numFmts><cellXfs>${STYLES_XML}</cellXfs></styleSheet>`,
  };
  for (const [i, rows] of Object.values(sheets).entries()) {
    const xml = rows.map((cells) => `<row>${cells.map(cellXml).join('')}</row>`).join('');
    parts[`xl/worksheets/${i}.xml`] = `<worksheet><sheetData>${xml}</sheetData></worksheet>`;
  }
  return parts;
}

export const workbook = (rows: Cell[][]) => zip(workbookParts({ Stock: rows }));
