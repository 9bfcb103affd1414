import { type Reader, sourceValue, Unreadable } from './json.js';

const LABEL = /'((?:[^']|'')*)'/g;

/**
 * Reads an ENUM or a SET that is sent as the number that the binlog holds: a label's place from 1, or a bit for each
 * label. Anything but a number is the text itself.
 */
export function labelReader(type: string): Reader {
  const labels = [...type.matchAll(LABEL)].map(([, label = '']) => label.replaceAll("''", "'"));
  const isSet = /^set/i.test(type);
  return (value) => {
    const text = String(sourceValue(value));
    if (!/^-?\d{1,20}$/.test(text)) return text;
    // The 64th label of a SET is the sign of a Java long.
    const number = BigInt.asUintN(64, BigInt(text));
    if (isSet ? number >> BigInt(labels.length) : number > labels.length) {
      throw new Unreadable(`its type has no label for ${text}. Supply them in the table's types, as "enum('a','b')"`);
    }
    return isSet ? labels.filter((_, bit) => (number >> BigInt(bit)) & 1n).join() : (labels[Number(number) - 1] ?? '');
  };
}
