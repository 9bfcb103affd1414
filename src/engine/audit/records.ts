// What each table but the ledger says. The ledger adds, and these subtract.
import type { Row } from '../../db/connection.js';
import type { ItemKey } from '../../rules/keys.js';
import { textOrNull, toDeduction, toItem, toItemKey, toJournal, toReturn } from '../../store/records.js';
import type { Tally } from './tally.js';

export interface Findings extends Tally {
  problem(text: string): void;
}

const quoted = JSON.stringify;

export const itemName = ({ sku, location }: Pick<ItemKey, 'sku' | 'location'>): string =>
  location ? `item ${quoted(sku)} at ${quoted(location)}` : `item ${quoted(sku)}`;
export const deductionName = (id: string): string => `deduction ${quoted(id)}`;
const ownerName = (owner: string): string => `owner ${quoted(owner)}`;

/** The things that two tables must agree on. Each is given the item's name. */
export const FACTS = {
  taken: (item: string, kind: string, serial: unknown, atMs: number): string =>
    `the ${kind} of ${item} from serial ${serial} at time ${atMs}, against the ledger,`,
  held: (item: string): string => `what it holds of ${item}, against the ledger,`,
  released: (item: string, kind: string): string => `what its ${kind} gave back of ${item}, against the ledger,`,
  returnLine: (item: string, id: string): string => `the number of movements of ${item} for return ${quoted(id)}`,
  restocked: (item: string, id: string): string =>
    `what return ${quoted(id)} restocked of ${item}, against the ledger,`,
  returned: (item: string): string => `what was returned of ${item}, against its returns,`,
  due: (item: string, expiresMs: unknown, owner: string | null): string =>
    `the number of hold rows for ${item}, due at ${expiresMs} for ${quoted(owner)},`,
  owned: (sku: string): string => `the total of ${quoted(sku)}, against the deductions,`,
};

export interface ItemTotals {
  available: number;
  held: number;
  version: number;
  issued: number;
  countedVersion: number;
}

export function addItem(findings: Findings, item: string, totals: ItemTotals, sign: 1 | -1): void {
  findings.add(item, 'the number of its rows, against the ledger,', sign);
  for (const field of ['available', 'held', 'version', 'issued', 'countedVersion'] as const) {
    findings.add(item, `${field}, against the ledger,`, sign * totals[field]);
  }
}

function auditDeduction(row: Row, findings: Findings): void {
  const { id, state, owner, createdMs, expiresMs, lines } = toDeduction(row);
  const subject = deductionName(id);
  const states = expiresMs === null ? ['confirmed', 'cancelled'] : ['held', 'confirmed', 'cancelled', 'expired'];
  if (!states.includes(state) || (lines.length === 0 && state !== 'cancelled')) {
    findings.problem(`${subject} cannot be in the state ${quoted(state)}`);
  }
  for (const line of lines) {
    const [item, out] = [itemName(line), line.quantity - line.returned];
    if (out < 0) findings.problem(`${subject} has had more of ${item} returned than it took`);
    findings.add(
      subject,
      FACTS.taken(item, expiresMs === null ? 'deduct' : 'hold', line.serial, createdMs),
      -line.quantity,
    );
    findings.add(subject, FACTS.returned(item), -line.returned);
    if (state === 'held') {
      findings.add(subject, FACTS.held(item), -out);
      findings.add(subject, FACTS.due(item, expiresMs, owner), -1);
    }
    if (state === 'cancelled' || state === 'expired') {
      findings.add(subject, FACTS.released(item, state === 'cancelled' ? 'cancel' : 'expire'), -out);
    } else if (owner !== null) findings.add(ownerName(owner), FACTS.owned(line.sku), -out);
  }
}

export const RECORD_AUDITS: Record<string, (row: Row, findings: Findings) => void> = {
  items(row, findings) {
    const item = toItem(row);
    addItem(findings, itemName(item), item, -1);
  },
  deductions: auditDeduction,
  returns(row, findings) {
    const { deductionId, id, restock, lines } = toReturn(row);
    for (const line of lines) {
      const [subject, item] = [deductionName(deductionId), itemName(line)];
      findings.add(subject, FACTS.returnLine(item, id), -1);
      findings.add(subject, FACTS.restocked(item, id), restock ? -line.quantity : 0);
      findings.add(subject, FACTS.returned(item), line.quantity);
    }
  },
  holds(row, findings) {
    const fact = FACTS.due(itemName(toItemKey(row)), row.expires_ms, textOrNull(row.owner));
    findings.add(deductionName(String(row.deduction_id)), fact, 1);
  },
  owners(row, findings) {
    findings.add(ownerName(String(row.owner)), FACTS.owned(String(row.sku)), Number(row.quantity));
  },
  // Sales that are not folded yet stand in for their movements.
  journal(row, findings) {
    const entry = toJournal(row);
    let { serial } = entry;
    for (const [id, quantity] of entry.sales) {
      findings.add(deductionName(id), FACTS.taken(itemName(entry), 'deduct', serial, entry.atMs), quantity);
      serial += quantity;
    }
  },
};
