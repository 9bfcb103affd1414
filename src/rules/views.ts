import type { Deduction, DeductionSuccess, Item, Return } from './results.js';
import type { DeductionRecord, ItemRecord, ReturnRecord } from './unit-of-work.js';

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

export function itemView({ sku, location, available, held, version }: ItemRecord): Item {
  return { sku, location, available, held, onHand: available + held, version };
}

export function deductionView({ id, state, owner, createdMs, expiresMs, lines }: DeductionRecord): Deduction {
  return {
    id,
    state,
    owner,
    createdAt: timeOf(createdMs),
    expiresAt: expiresMs === null ? null : expiryOf(expiresMs),
    lines: lines.map(({ sku, location, quantity, returned, serial }) => ({
      sku,
      location,
      quantity,
      returned,
      serial,
    })),
  };
}

export function returnView({ id, restock, createdMs, lines }: ReturnRecord): Return {
  const createdAt = timeOf(createdMs);
  return { id, restock, createdAt, lines: lines.map(({ sku, location, quantity }) => ({ sku, location, quantity })) };
}

export function succeed(deduction: DeductionRecord, replayed: boolean): DeductionSuccess {
  return { ok: true, replayed, deduction: deductionView(deduction) };
}
