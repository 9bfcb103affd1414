import { invalid } from '../check.js';
import * as field from '../fields.js';
import { closed, optional } from '../fields.js';
import type { ItemKey } from '../keys.js';
import { METADATA_BYTES_MAX, METADATA_PAIRS_MAX } from '../limits.js';
import type { Cause, DeductionDetails, DeductionRecord } from '../records.js';
import { refuse } from '../refusals.js';
import type { Split } from '../requests.js';
import type { DeductionResult } from '../results.js';
import { type Allocation, allocate } from '../shared/allocation.js';
import {
  type CartLine,
  candidatesOf,
  cartOf,
  checkSpread,
  type DeductLine,
  refusalIfHoarded,
  refusalIfOverLimit,
  refusalIfTooMany,
  refusalIfUnknown,
  requestDigest,
  requestDigestOf,
} from '../shared/cart.js';
import { takeable } from '../shared/levels.js';
import { expireIfOverdue, refusalIfEnded } from '../shared/lifecycle.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { succeed } from '../views.js';
import type { CommandDefinition } from './definition.js';

export interface DeductRequest {
  id: string;
  lines: readonly DeductLine[];
  owner?: string;
  /** Keep the units held until `confirm`, `cancel` or this many seconds pass. */
  holdSeconds?: number;
  /** The locations, best first, that fill the lines which name none. */
  from?: readonly string[];
  /** Whether those lines may be filled from several locations. The default is `allow`. */
  split?: Split;
  /** Keep the units held after the deduction is confirmed, until `ship`. */
  shipLater?: boolean;
  /** Your own references: up to 20 pairs of strings, 2 KiB in all. A repeat may differ in them. */
  metadata?: Readonly<Record<string, string>>;
}

export interface Deduct {
  type: 'deduct';
  deductionId: string;
  lines: CartLine[];
  /** Every item that could serve the lines. */
  candidates: readonly ItemKey[];
  owner: string | null;
  holdSeconds: number | null;
  details: DeductionDetails | null;
}

export const deduct: CommandDefinition<DeductRequest, Deduct, DeductionResult> = {
  summary: 'Take or hold all the lines, or none',
  role: 'write',
  route: {
    path: '/v1/deductions',
    creates: true,
    example: { id: 'order-1', lines: [{ sku: 'mug', quantity: 2 }], holdSeconds: 600, shipLater: true },
  },
  answer: 'DeductionSuccess',
  schema: closed<DeductRequest>({
    id: field.name,
    lines: field.linesOf<DeductLine>({ quantity: field.quantity, ownerLimit: optional(field.whole(0)) }),
    owner: optional(field.name),
    holdSeconds: optional(field.holdSeconds),
    from: optional(field.locations),
    split: optional(field.split),
    shipLater: optional(field.flag),
    metadata: optional({
      type: 'object',
      additionalProperties: { type: 'string' },
      maxProperties: METADATA_PAIRS_MAX,
      description: `an object of up to ${METADATA_PAIRS_MAX} strings, ${METADATA_BYTES_MAX} bytes in all`,
    }),
  }),

  parse(request) {
    const { id, owner = null, holdSeconds = null, from } = request;
    if (owner === null && request.lines.some(({ ownerLimit }) => ownerLimit !== undefined)) {
      throw invalid('owner', 'is required where a line has an ownerLimit');
    }
    const lines = cartOf(request.lines, from !== undefined);
    const details = detailsOf(request);
    if (from) checkSpread(lines, from);
    return {
      type: 'deduct',
      deductionId: id,
      lines,
      candidates: candidatesOf(lines, from),
      owner,
      holdSeconds,
      details,
    };
  },

  lock({ deductionId, candidates, owner }, locks) {
    locks.deductionIds.add(deductionId);
    locks.addLines(candidates, owner);
  },

  decide(unit, command) {
    const earlier = unit.deductions.get(command.deductionId);
    if (earlier) return repeat(unit, command, earlier);
    const { lines: cart, owner, details } = command;
    const allocation = allocate(unit.items, cart, details ?? {});
    const { lines, shortages } = allocation;
    return (
      refusalIfUnknown(unit, cart, details?.from) ??
      refusalIfOverLimit(unit, owner, cart) ??
      refusalIfTooMany(unit, lines, (line) => line.quantity <= takeable(unit.item(line), !!details?.shipLater)) ??
      (shortages.length > 0 ? refuse({ code: 'insufficient_stock', shortages }) : undefined) ??
      refusalIfHoarded(unit, owner, lines) ??
      succeed(take(unit, command, allocation), false)
    );
  },
};

function detailsOf({ from, split, shipLater, metadata }: DeductRequest): DeductionDetails | null {
  if (split && !from) throw invalid('split', 'needs from, the locations to choose between');
  if (!from && !shipLater && !metadata) return null;
  const details: DeductionDetails = {};
  if (from) details.from = [...from];
  if (split && split !== 'allow') details.split = split;
  if (shipLater) details.shipLater = true;
  if (metadata) details.metadata = checkedMetadata(metadata);
  return details;
}

function checkedMetadata(metadata: Readonly<Record<string, string>>): Record<string, string> {
  const texts = Object.entries(metadata).flat();
  const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes > METADATA_BYTES_MAX)
    throw invalid('metadata', `has ${bytes} bytes, and the limit is ${METADATA_BYTES_MAX}`);
  if (texts.some((text) => /[\0\p{Cs}]/u.test(text))) throw invalid('metadata', 'must have no NUL or lone surrogate');
  return { ...metadata };
}

function repeat(unit: UnitOfWork, command: Deduct, earlier: DeductionRecord): DeductionResult {
  // A cancel that came first left no content to compare.
  if (earlier.lines.length > 0) {
    const sameOwner = earlier.details?.ownerForgotten || command.owner === earlier.owner;
    if (!sameOwner || requestDigest(command) !== requestDigestOf(earlier)) return refuse({ code: 'id_reused' });
  }
  expireIfOverdue(unit, earlier);
  return refusalIfEnded(earlier) ?? succeed(earlier, true);
}

function take(unit: UnitOfWork, command: Deduct, { lines, chosen }: Allocation): DeductionRecord {
  const { deductionId: id, owner, holdSeconds } = command;
  let { details } = command;
  if (details?.from) {
    // The spread comes last, since V8 is slow to add properties to a copy.
    details = { digest: requestDigest(command), chosen: details.split === 'never' ? chosen : undefined, ...details };
  }
  const shipLater = details?.shipLater === true;
  const isHold = holdSeconds !== null;
  const cause: Cause = { kind: isHold ? 'hold' : 'deduct', ref: id, deductionId: id, atMs: unit.nowMs, shipLater };
  const deduction: DeductionRecord = {
    id,
    state: isHold ? 'held' : 'confirmed',
    owner,
    createdMs: unit.nowMs,
    expiresMs: isHold ? unit.nowMs + holdSeconds * 1000 : null,
    changedMs: null,
    lines: lines.map((line) => {
      const { key, sku, location, quantity, ownerLimit } = line;
      const item = unit.item(line);
      const [serial, held] = [item.issued + 1, isHold || shipLater ? quantity : 0];
      unit.move(item, cause, -quantity, held, serial);
      unit.own(owner, sku, quantity);
      return { key, sku, location, quantity, ownerLimit, returned: 0, held, shipped: 0, serial, serials: null };
    }),
    details,
  };
  unit.add(deduction);
  return deduction;
}
