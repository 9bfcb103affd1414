// The things that two tables must agree on. A fact is put into words only once it is known to be off.

export type SubjectKind = 'item' | 'deduction' | 'owner';
/** An id or a time, which tells two facts of one kind apart. */
export type Detail = string | number;

export interface Fact {
  code: number;
  /** Whose fact it is. An item goes by its key. */
  of: SubjectKind;
  say(item: string, detail: Detail): string;
  /** Its amounts are hashes, so the size of a difference means nothing. */
  hashed: boolean;
}

const quoted = JSON.stringify;

export function itemName(key: string): string {
  const [sku, location] = key.split('\0');
  return location ? `item ${quoted(sku)} at ${quoted(location)}` : `item ${quoted(sku)}`;
}

export const subjectName = (kind: SubjectKind, name: string): string =>
  kind === 'item' ? itemName(name) : `${kind} ${quoted(name)}`;

let codes = 0;
const fact = (of: SubjectKind, say: Fact['say'], hashed = false): Fact => ({ code: ++codes, of, say, hashed });
const ofDeduction = (say: Fact['say']): Fact => fact('deduction', say);

export const FACTS = {
  row: fact('item', () => 'the number of its rows, against the ledger,'),
  available: fact('item', () => 'available, against the ledger,'),
  held: fact('item', () => 'held, against the ledger,'),
  version: fact('item', () => 'version, against the ledger,'),
  issued: fact('item', () => 'issued, against the ledger,'),
  countedVersion: fact('item', () => 'countedVersion, against the ledger,'),
  heldByLines: fact('item', () => 'held, against the deductions,'),
  heldToShip: fact('item', () => 'what is held to ship, against the deductions,'),

  deduct: ofDeduction((item, atMs) => `the deduct of ${item} at time ${atMs}, against the ledger,`),
  hold: ofDeduction((item, atMs) => `the hold of ${item} at time ${atMs}, against the ledger,`),
  numbers: fact('deduction', (item) => `the numbering of its units of ${item}, against the ledger,`, true),
  holding: ofDeduction((item) => `what it holds of ${item}, against the ledger,`),
  cancel: ofDeduction((item) => `what its cancel gave back of ${item}, against the ledger,`),
  expire: ofDeduction((item) => `what its expiry gave back of ${item}, against the ledger,`),
  amend: ofDeduction((item, id) => `what amendment ${quoted(id)} changed of ${item}, against the ledger,`),
  ship: ofDeduction((item, id) => `what shipment ${quoted(id)} took of ${item}, against the ledger,`),
  shipped: ofDeduction((item) => `what was shipped of ${item}, against its shipments,`),
  returnLine: ofDeduction((item, id) => `the number of movements of ${item} for return ${quoted(id)}`),
  restocked: ofDeduction((item, id) => `what return ${quoted(id)} restocked of ${item}, against the ledger,`),
  returned: ofDeduction((item) => `what was returned of ${item}, against its returns,`),
  due: ofDeduction((item, due) => `the number of hold rows for ${item}, due at ${due},`),

  owned: fact('owner', (item) => `the total of ${item}, against the deductions,`),
};

export const dueOf = (expiresMs: unknown, owner: string | null): string => `${expiresMs} for ${quoted(owner)}`;
