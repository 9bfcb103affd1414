import { LastunitError } from './errors.js';
import type { Amount } from './keys.js';
import { QUANTITY_MAX } from './limits.js';
import type { DeductionRecord, ItemRecord, ReturnRecord, StepRecord, TakenLine } from './records.js';
import type {
  Deduction,
  DeductionLine,
  DeductionSuccess,
  DeductionWithReturns,
  Item,
  ItemQuantity,
  Return,
  Total,
} from './results.js';
import { sellable } from './shared/levels.js';

// A batch shares one clock reading, and formatting it costs more than deciding a command.
function timeFormat(): (ms: number) => string {
  let last = { ms: 0, text: new Date(0).toISOString() };
  return (ms) => {
    if (ms !== last.ms) last = { ms, text: new Date(ms).toISOString() };
    return last.text;
  };
}

export const timeOf: (ms: number) => string = timeFormat();
const expiryOf = timeFormat();

export function itemView(item: Omit<Item, 'onHand' | 'sellable'>): Item {
  const { sku, location, available, held, floor, lowAt, version } = item;
  return { sku, location, available, held, onHand: available + held, sellable: sellable(item), floor, lowAt, version };
}

export function totalView(sku: string, records: ItemRecord[]): Total {
  const items = records
    .map(itemView)
    .sort((first, second) => Buffer.compare(Buffer.from(first.location), Buffer.from(second.location)));
  const sum = (field: 'available' | 'held' | 'onHand' | 'sellable'): number => {
    const total = Number(items.reduce((soFar, item) => soFar + BigInt(item[field]), 0n));
    if (Number.isSafeInteger(total)) return total;
    const message = `The locations add up to more than ${QUANTITY_MAX}. Name fewer in locations, or read them with list`;
    throw new LastunitError('too_large', message, { field: 'sku' });
  };
  return {
    sku,
    available: sum('available'),
    held: sum('held'),
    onHand: sum('onHand'),
    sellable: sum('sellable'),
    items,
  };
}

export const quantityView = ({ sku, location, quantity }: Amount): ItemQuantity => ({ sku, location, quantity });

function lineView({ sku, location, quantity, returned, held, shipped, serial, serials }: TakenLine): DeductionLine {
  const line = { sku, location, quantity, returned, held, shipped, serial };
  return serials ? { ...line, serials: serials.map((run) => [...run]) } : line;
}

export function deductionView({ id, state, owner, createdMs, expiresMs, lines, details }: DeductionRecord): Deduction {
  return {
    id,
    state,
    owner,
    createdAt: timeOf(createdMs),
    expiresAt: expiresMs === null ? null : expiryOf(expiresMs),
    revision: details?.revision ?? 1,
    shipLater: details?.shipLater ?? false,
    metadata: details?.metadata ? { ...details.metadata } : {},
    lines: lines.map(lineView),
  };
}

function returnView({ id, restock, createdMs, lines, to }: ReturnRecord): Return {
  return { id, restock, createdAt: timeOf(createdMs), lines: lines.map(quantityView), ...(to !== null && { to }) };
}

/** A deduction with all that has happened to it. */
export function storyView(
  deduction: DeductionRecord,
  returns: ReturnRecord[],
  steps: StepRecord[],
): DeductionWithReturns {
  const inOrder = (kind: StepRecord['kind']): StepRecord[] =>
    steps.filter((step) => step.kind === kind).sort((first, second) => first.position - second.position);
  return {
    ...deductionView(deduction),
    returns: returns.map(returnView),
    amendments: inOrder('amend').map(({ id, createdMs, lines, expiresMs }, index) => ({
      id,
      revision: index + 2,
      createdAt: timeOf(createdMs),
      lines: lines.map(({ sku, location, quantity }) => ({ sku, location, delta: quantity })),
      expiresAt: expiresMs === null ? null : expiryOf(expiresMs),
    })),
    shipments: inOrder('ship').map(({ id, createdMs, lines }) => ({
      id,
      createdAt: timeOf(createdMs),
      lines: lines.map(quantityView),
    })),
  };
}

export function succeed(deduction: DeductionRecord, replayed: boolean): DeductionSuccess {
  return { ok: true, replayed, deduction: deductionView(deduction) };
}
