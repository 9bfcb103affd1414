import type { ErrorCode } from './errors.js';

export interface Balance {
  available: number;
  held: number;
}

export interface Item extends Balance {
  sku: string;
  location: string;
  /** The units on the shelf: `available + held`. */
  onHand: number;
  /** What an ordinary deduction could take now. */
  sellable: number;
  floor: number;
  lowAt: number | null;
  version: number;
}

export interface Total extends Balance {
  sku: string;
  onHand: number;
  sellable: number;
  items: Item[];
}

/** A quantity of an item. */
export interface ItemQuantity {
  sku: string;
  location: string;
  quantity: number;
}

export type DeductionState = 'held' | 'confirmed' | 'cancelled' | 'expired';

export interface DeductionLine extends ItemQuantity {
  /** Units given back by returns. A cancel or an expiry does not add to it. */
  returned: number;
  /** Its units that are still on the shelf. */
  held: number;
  /** Its units that `ship` took off the shelf. */
  shipped: number;
  /** The number of the line's first unit. The rest follow it, unless there are `serials`. */
  serial: number;
  /** All its numbers, where amendments have left them in several runs. */
  serials?: [first: number, count: number][];
}

export interface Deduction {
  id: string;
  state: DeductionState;
  owner: string | null;
  createdAt: string;
  expiresAt: string | null;
  /** 1, and one more with each amendment. */
  revision: number;
  shipLater: boolean;
  metadata: Record<string, string>;
  lines: DeductionLine[];
}

export interface Return {
  id: string;
  restock: boolean;
  createdAt: string;
  /** By the locations that the units were taken from. */
  lines: ItemQuantity[];
  /** Where the return asked for them to be restocked. */
  to?: string;
}

export interface Amendment {
  id: string;
  /** The revision that it made. */
  revision: number;
  createdAt: string;
  /** By how much it changed each line. */
  lines: { sku: string; location: string; delta: number }[];
  /** The new end of the hold, if it restarted it. */
  expiresAt: string | null;
}

export interface Shipment {
  id: string;
  createdAt: string;
  lines: ItemQuantity[];
}

export interface DeductionWithReturns extends Deduction {
  returns: Return[];
  amendments: Amendment[];
  shipments: Shipment[];
}

/** `shortfall` stands for units that the cache tier sold and that were not there. It should never occur. */
export type MovementKind =
  | 'adjust'
  | 'count'
  | 'configure'
  | 'deduct'
  | 'hold'
  | 'confirm'
  | 'amend'
  | 'ship'
  | 'return'
  | 'cancel'
  | 'expire'
  | 'repair'
  | 'shortfall';

export interface Movement {
  sku: string;
  location: string;
  version: number;
  kind: MovementKind;
  ref: string;
  deductionId: string | null;
  reason: string | null;
  at: string;
  before: Balance;
  after: Balance;
}

export interface HistoryPage extends Page<Movement> {
  /** Where the item's history now starts. It is there only if older movements were pruned. */
  firstVersion?: number;
}

export interface Page<Entry> {
  items: Entry[];
  /** The `cursor` of the next page, or null on the last. */
  next: string | null;
}

export interface ItemEvent {
  cursor: string;
  type: 'item.changed' | 'item.low' | 'item.sold_out' | 'item.restocked';
  at: string;
  /** As the step that moved it left it. */
  item: Item;
}

export interface ExpiryEvent {
  cursor: string;
  type: 'deduction.expired';
  at: string;
  deductionId: string;
}

/** Later releases may add types. */
export type FeedEvent = ItemEvent | ExpiryEvent;

export interface EventPage {
  items: FeedEvent[];
  /** The `cursor` to go on from, also when there are no events. */
  next: string;
}

export interface Shortage {
  sku: string;
  location: string;
  requested: number;
  available: number;
}

export interface CheckResult {
  fits: boolean;
  shortages: Shortage[];
  /** What a deduction would take, at real locations. Empty if the cart does not fit. */
  lines: ItemQuantity[];
}

/** Why a command was refused, in order of precedence. Later releases may add codes. */
export type RefusalReason =
  | { code: 'unknown_deduction' | 'id_reused' | 'cancelled' | 'expired' | 'confirmed' | 'not_confirmed' | 'shipped' }
  | { code: 'revision_mismatch'; revision: number }
  | { code: 'exceeds_held'; lines: { sku: string; location: string; requested: number; held: number }[] }
  | { code: 'unknown_sku'; items: { sku: string; location: string }[] }
  | { code: 'version_mismatch'; items: { sku: string; location: string; version: number }[] }
  | { code: 'exceeds_deducted'; lines: { sku: string; location: string; requested: number; returnable: number }[] }
  | { code: 'owner_limit'; limits: { sku: string; limit: number; owned: number; requested: number }[] }
  | { code: 'overflow'; items: { sku: string; location: string }[] }
  | { code: 'insufficient_stock'; shortages: Shortage[] };

export type Refusal = { ok: false; message: string } & RefusalReason;

export interface Success {
  ok: true;
  /** True if the command's work had been done before, so that this call changed nothing. */
  replayed: boolean;
}

export interface DeductionSuccess extends Success {
  deduction: Deduction;
}

export interface Erasure {
  ok: true;
  /** How many deductions this call took the name off. */
  deductions: number;
}

export type ChangeResult = Success | Refusal;
export type DeductionResult = DeductionSuccess | Refusal;

/** What a lone call would have thrown, as one entry of a batch. */
export interface Failure {
  ok: false;
  code: ErrorCode;
  message: string;
  field?: string;
  /** Over HTTP, an error that no retry mends is `unavailable`, with `corrupt` or `misconfigured` here. */
  cause?: string;
}

export type BatchEntry = Success | DeductionSuccess | Refusal | Failure;

export interface BatchResult {
  results: BatchEntry[];
}
