// MySQL's binary JSON, spelled as the server spells it in a query. The binlog client would turn a decimal into a
// string, and fails on some of the other SQL values that a document can hold.

const [SMALL_OBJECT, LARGE_OBJECT, SMALL_ARRAY, LARGE_ARRAY, LITERAL] = [0, 1, 2, 3, 4];
const [INT16, UINT16, INT32, UINT32, INT64, UINT64, DOUBLE, STRING, OPAQUE] = [5, 6, 7, 8, 9, 10, 11, 12, 15];
const [SQL_TIMESTAMP, SQL_DATE, SQL_TIME, SQL_DATETIME, SQL_DECIMAL] = [7, 10, 11, 12, 246];

/** Bytes that follow their length, which is given seven bits at a time. */
function counted(bytes: Buffer): Buffer {
  let length = 0;
  for (let index = 0; ; index++) {
    const byte = bytes.readUInt8(index);
    length += (byte & 0x7f) * 2 ** (7 * index);
    if (byte < 0x80) return bytes.subarray(index + 1, index + 1 + length);
  }
}

/** A decimal is stored in groups of nine digits, with the odd digits at its two ends, and inverted if negative. */
function decimal(stored: Buffer): string {
  const [precision = 0, scale = 0] = stored;
  const negative = stored.readUInt8(2) < 0x80;
  const bytes = Buffer.from(stored.subarray(2).map((byte, index) => byte ^ (index ? 0 : 0x80) ^ (negative ? 0xff : 0)));
  let at = 0;
  const read = (groups: number[]): string =>
    groups
      .filter(Boolean)
      .map((digits) => {
        const size = Math.min(4, Math.ceil(digits / 2));
        at += size;
        return String(bytes.readUIntBE(at - size, size)).padStart(digits, '0');
      })
      .join('');
  const nines = (digits: number): number[] => new Array(Math.floor(digits / 9)).fill(9);
  const whole = BigInt(read([(precision - scale) % 9, ...nines(precision - scale)]));
  return `${negative ? '-' : ''}${whole}${scale ? `.${read([...nines(scale), scale % 9])}` : ''}`;
}

function temporal(type: number, packed: bigint): string {
  const size = packed < 0n ? -packed : packed;
  const bits = (from: number, count: number): number => Number(BigInt.asUintN(count, size >> BigInt(from)));
  const padded = (number: number, width = 2): string => String(number).padStart(width, '0');
  const clock = (hours: number): string =>
    `${padded(hours)}:${padded(bits(30, 6))}:${padded(bits(24, 6))}.${padded(bits(0, 24), 6)}`;
  if (type === SQL_TIME) return `${packed < 0n ? '-' : ''}${clock(bits(36, 10))}`;
  const months = bits(46, 17);
  const date = `${padded(Math.floor(months / 13), 4)}-${padded(months % 13)}-${padded(bits(41, 5))}`;
  return type === SQL_DATE ? date : `${date} ${clock(bits(36, 5))}`;
}

function opaque(type: number, bytes: Buffer): string {
  if (type === SQL_DECIMAL) return decimal(bytes);
  if ([SQL_TIMESTAMP, SQL_DATE, SQL_TIME, SQL_DATETIME].includes(type))
    return `"${temporal(type, bytes.readBigInt64LE())}"`;
  return JSON.stringify(`base64:type${type}:${bytes.toString('base64').replace(/.{76}(?=.)/g, '$&\n')}`);
}

/** An object or an array: a count, a size, an entry for each key and for each value, and then what they point to. */
function container(bytes: Buffer, isObject: boolean, width: number): string {
  const count = bytes.readUIntLE(0, width);
  const keyEntry = (index: number): number => 2 * width + index * (width + 2);
  const members = Array.from({ length: count }, (_, index) => {
    const entry = keyEntry(isObject ? count : 0) + index * (width + 1);
    const type = bytes.readUInt8(entry);
    const isInline = type >= LITERAL && type <= (width === 2 ? UINT16 : UINT32);
    const text = value(type, bytes.subarray(isInline ? entry + 1 : bytes.readUIntLE(entry + 1, width)));
    if (!isObject) return text;
    const start = bytes.readUIntLE(keyEntry(index), width);
    const key = bytes.toString('utf8', start, start + bytes.readUInt16LE(keyEntry(index) + width));
    return `${JSON.stringify(key)}:${text}`;
  });
  return isObject ? `{${members}}` : `[${members}]`;
}

/** MySQL writes a double of 16 digits or more with an exponent, which keeps it from being read as an integer. */
const double = (number: number): string => (Math.abs(number) >= 1e15 ? number.toExponential() : String(number));

const READERS: Record<number, (bytes: Buffer) => unknown> = {
  [SMALL_OBJECT]: (bytes) => container(bytes, true, 2),
  [LARGE_OBJECT]: (bytes) => container(bytes, true, 4),
  [SMALL_ARRAY]: (bytes) => container(bytes, false, 2),
  [LARGE_ARRAY]: (bytes) => container(bytes, false, 4),
  [LITERAL]: (bytes) => [null, true, false][bytes.readUInt8()],
  [INT16]: (bytes) => bytes.readInt16LE(),
  [UINT16]: (bytes) => bytes.readUInt16LE(),
  [INT32]: (bytes) => bytes.readInt32LE(),
  [UINT32]: (bytes) => bytes.readUInt32LE(),
  [INT64]: (bytes) => bytes.readBigInt64LE(),
  [UINT64]: (bytes) => bytes.readBigUInt64LE(),
  [DOUBLE]: (bytes) => double(bytes.readDoubleLE()),
  [STRING]: (bytes) => JSON.stringify(counted(bytes).toString()),
  [OPAQUE]: (bytes) => opaque(bytes.readUInt8(), counted(bytes.subarray(1))),
};

function value(type: number, bytes: Buffer): string {
  const read = READERS[type];
  if (!read) throw new Error(`a JSON value has the unknown type ${type}`);
  return String(read(bytes));
}

export const binaryJsonText = (bytes: Buffer): string =>
  bytes.length === 0 ? 'null' : value(bytes.readUInt8(), bytes.subarray(1));
