import { SaxesParser } from 'saxes';
import { XLSX_CELL_LENGTH_MAX, XLSX_DEPTH_MAX } from '../../limits.js';
import { tooLarge } from '../../notes/error.js';

export type Attributes = Record<string, string | undefined>;

export interface XmlListener {
  open?(tag: string, attributes: Attributes): void;
  /** `text` is that of the `t` and `v` elements since the last `si` or `c` opened. */
  close?(tag: string, text: string): void;
}

export interface XmlParser {
  write(text: string): void;
  close(): void;
}

/** An entity such as `&#x4e2d;` takes this many characters of XML for one of text. */
const ESCAPE_LENGTH_MAX = 10;

export const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

/** A parser whose memory is bounded, whatever the XML holds. */
export function xmlParser(listener: XmlListener): XmlParser {
  const parser = new SaxesParser();
  let [text, inText, inPhonetics] = ['', false, false];
  let [depth, lengthSinceTag] = [0, 0];
  const onText = (more: string): void => {
    if (inText && !inPhonetics) text += more;
    if (text.length > XLSX_CELL_LENGTH_MAX) throw tooLarge('cell', XLSX_CELL_LENGTH_MAX);
  };
  parser.on('text', onText);
  parser.on('cdata', onText);
  parser.on('opentag', ({ name, attributes }) => {
    if (++depth > XLSX_DEPTH_MAX) throw tooLarge('depth', XLSX_DEPTH_MAX);
    lengthSinceTag = 0;
    const tag = localName(name);
    if (tag === 'si' || tag === 'c') text = '';
    if (tag === 'rPh') inPhonetics = true;
    inText = tag === 't' || tag === 'v';
    listener.open?.(tag, attributes as Attributes);
  });
  parser.on('closetag', ({ name }) => {
    depth--;
    const tag = localName(name);
    if (tag === 'rPh') inPhonetics = false;
    inText = false;
    listener.close?.(tag, text);
  });
  return {
    write(more) {
      // The parser gathers a whole text, comment or tag before it tells of it, so its size is judged from outside.
      lengthSinceTag += more.length;
      if (lengthSinceTag > XLSX_CELL_LENGTH_MAX * ESCAPE_LENGTH_MAX) throw tooLarge('cell', XLSX_CELL_LENGTH_MAX);
      parser.write(more);
    },
    close: () => void parser.close(),
  };
}

/** A workbook writes a character that XML cannot hold as `_x000D_`. */
export const unescaped = (text: string): string =>
  text.replace(/_x([\da-fA-F]{4})_/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
