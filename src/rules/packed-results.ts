// A deduction's result as a list, which the client asks of the service. Field names are most of a result's text, and
// in a rush both sides would spend much of their time on them. A new field goes last.
import type { BatchEntry, Deduction, DeductionLine, DeductionSuccess } from './results.js';

/** The request header that asks for it, with the value 1. A service that does not know it answers in full. */
export const PACKED_HEADER = 'lastunit-packed';

type PackedLine = [
  sku: string,
  location: string,
  quantity: number,
  returned: number,
  held: number,
  shipped: number,
  serial: number,
  serials?: DeductionLine['serials'],
];

type Packed = [
  replayed: boolean,
  id: string,
  state: Deduction['state'],
  owner: string | null,
  createdAt: string,
  expiresAt: string | null,
  revision: number,
  shipLater: boolean,
  metadata: Deduction['metadata'],
  lines: PackedLine[],
];

export type PackedEntry = BatchEntry | Packed;

function packLine({ sku, location, quantity, returned, held, shipped, serial, serials }: DeductionLine): PackedLine {
  const packed: PackedLine = [sku, location, quantity, returned, held, shipped, serial];
  if (serials) packed.push(serials);
  return packed;
}

export function pack(entry: BatchEntry): PackedEntry {
  if (!entry.ok || !('deduction' in entry)) return entry;
  const { id, state, owner, createdAt, expiresAt, revision, shipLater, metadata, lines } = entry.deduction;
  return [entry.replayed, id, state, owner, createdAt, expiresAt, revision, shipLater, metadata, lines.map(packLine)];
}

function unpackLine([sku, location, quantity, returned, held, shipped, serial, serials]: PackedLine): DeductionLine {
  const line = { sku, location, quantity, returned, held, shipped, serial };
  return serials ? { ...line, serials } : line;
}

export function unpack(entry: PackedEntry): BatchEntry {
  if (!Array.isArray(entry)) return entry;
  const [replayed, id, state, owner, createdAt, expiresAt, revision, shipLater, metadata, packedLines] = entry;
  const lines = packedLines.map(unpackLine);
  const deduction = { id, state, owner, createdAt, expiresAt, revision, shipLater, metadata, lines };
  return { ok: true, replayed, deduction } satisfies DeductionSuccess;
}
