import { Unreadable } from './json.js';

/** A place in one server's log. On PostgreSQL, the file is the upper half of an LSN and the offset is the lower. */
export interface Coordinates {
  file: string;
  offset: number;
}

/**
 * Says which of two changes to a row is the newer. A binlog position is `GENERATION.FILE.OFFSET.ROW` in fixed widths,
 * so that it sorts as text. Another producer's is followed by `@` and its stamp. One by arrival is `~ORIGIN.TIME.SEQUENCE`.
 */
export type Position = string;

/** Every binlog position sorts before this, and every position by arrival after it. */
export const ARRIVAL = '~';

const GENERATION_WIDTH = 7;
/** Other producers know no generations: their events belong to whichever one is current. */
const CURRENT = '?'.repeat(GENERATION_WIDTH);

/** A snapshot taken at an offset comes before the rows that are logged there. */
export const SNAPSHOT_ROW = -1;
export const LAST_ROW = 2 ** 31;

function digits(value: unknown, width: number, what: string): string {
  const text = Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number).toString(36) : '';
  if (text === '' || text.length > width) throw new Unreadable(`the ${what} of its position is not a valid number`);
  return text.padStart(width, '0');
}

export const fileNumberOf = (file: string): number => Number(file.slice(file.lastIndexOf('.') + 1) || Number.NaN);

export function binlogPosition(generation: number | undefined, { file, offset }: Coordinates, row: number): Position {
  return [
    generation === undefined ? CURRENT : digits(generation, GENERATION_WIDTH, 'generation'),
    digits(fileNumberOf(file), 6, 'file'),
    digits(offset, 8, 'offset'),
    digits(typeof row === 'number' ? row + 1 : row, 6, 'row'),
  ].join('.');
}

export function inGeneration(position: Position, generation: number): Position {
  return position[0] === '?'
    ? digits(generation, GENERATION_WIDTH, 'generation') + position.slice(GENERATION_WIDTH)
    : position;
}

export function partsOf(position: Position): Record<'generation' | 'fileNumber' | 'offset' | 'row', number> {
  const parts = position.split('.').map((part) => Number.parseInt(part, 36));
  const [generation = 0, fileNumber = 0, offset = 0, row = 0] = parts;
  return { generation, fileNumber, offset, row: row - 1 };
}

export const coordinatesOf = (lsn: bigint): Coordinates => ({
  file: String(lsn >> 32n),
  offset: Number(BigInt.asUintN(32, lsn)),
});

export const lsnOf = ({ file, offset }: Coordinates): bigint => (BigInt(file) << 32n) + BigInt(offset);

/** What is known of a change besides its place. A time or a server that is not known is 0. */
export interface Stamp {
  /** By the source's clock. */
  atMs: number;
  server: number;
  isRepair?: boolean;
  /** On PostgreSQL, the LSN of the commit before the change's own, or 0 for the first after a snapshot. */
  lastCommit?: bigint | undefined;
}

const known = (value: unknown): number => (Number.isSafeInteger(value) && (value as number) > 0 ? Number(value) : 0);

export function stamped(
  place: Position,
  stamp: Omit<Stamp, 'atMs' | 'server'> & Record<'atMs' | 'server', unknown>,
): Position {
  const numbers = [known(stamp.atMs), known(stamp.server)].map((number) => number.toString(36));
  const last = stamp.isRepair ? 'r' : (stamp.lastCommit?.toString(16) ?? '');
  return last || numbers.join() !== '0,0' ? `${place}@${numbers.join('.')}.${last}` : place;
}

export function placeOf(position: Position): Position {
  const end = position.indexOf('@');
  return end < 0 ? position : position.slice(0, end);
}

export function stampOf(position: Position): Stamp {
  const [time = '0', server = '0', last] = position.split('@')[1]?.split('.') ?? [];
  return {
    atMs: Number.parseInt(time, 36),
    server: Number.parseInt(server, 36),
    isRepair: last === 'r',
    lastCommit: last && last !== 'r' ? BigInt(`0x${last}`) : undefined,
  };
}

/** `origin` names one ordered stream, such as a partition, and holds no dot. */
export function arrivalPosition(origin: string, atMs: number, sequence: number): Position {
  return `${ARRIVAL}${origin}.${digits(Math.max(0, atMs), 11, 'time')}.${digits(sequence, 11, 'sequence')}`;
}

let lastLocal = 0;

/** The position of something that reaches this process now. */
export function localArrival(): Position {
  lastLocal = Math.max(lastLocal + 1, Date.now() * 1000);
  return arrivalPosition('local', 0, lastLocal);
}
