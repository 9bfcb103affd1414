// What is stored, as the rules see it.
import type { Amount, ItemKey } from './keys.js';
import type { Split } from './requests.js';
import type { DeductionState, MovementKind } from './results.js';

export interface ItemRecord extends ItemKey {
  available: number;
  held: number;
  /** The part of `held` that belongs to `shipLater` deductions. */
  heldToShip: number;
  floor: number;
  lowAt: number | null;
  version: number;
  /** The highest unit number given out. */
  issued: number;
  /** The version made by the last count that changed the item. */
  countedVersion: number;
  /** The movements up to this version have been pruned. */
  prunedVersion: number;
  /** The latest time of any of its movements. */
  latestMs: number;
  /** Set while the cache tier counts the item. */
  epoch: string | null;
  stored: boolean;
}

/** Consecutive unit numbers. */
export type SerialRun = [first: number, count: number];

export interface TakenLine extends Amount {
  ownerLimit: number | null;
  returned: number;
  /** Its units that are still on the shelf. */
  held: number;
  shipped: number;
  /** The number of its first unit. */
  serial: number;
  /** All its numbers, where they are no longer one run. */
  serials: SerialRun[] | null;
}

/** What only some deductions have. A plain sale has none of it, and stores nothing for it. */
export interface DeductionDetails {
  /** How many amendments and shipments it has had. */
  steps?: number;
  /** Absent until the first amendment. */
  revision?: number;
  shipLater?: true;
  from?: readonly string[];
  split?: Split;
  /** The one location that `split: 'never'` chose. */
  chosen?: string;
  metadata?: Record<string, string>;
  /** Identifies the original request, where the lines no longer do. It never covers the owner. */
  digest?: string;
  /** The owner's name was erased, so a repeat is not judged by it. */
  ownerForgotten?: true;
}

export interface DeductionRecord {
  id: string;
  state: DeductionState;
  owner: string | null;
  createdMs: number;
  expiresMs: number | null;
  /** When a later command last changed it. */
  changedMs: number | null;
  /** Empty where a cancel came before its deduction. */
  lines: TakenLine[];
  details: DeductionDetails | null;
}

export interface ReturnedLine extends Amount {
  /** How many of its units were restocked at another location. */
  elsewhere?: number;
}

export interface StepLine extends Amount {
  /** The numbers of the units that a cut removed. */
  cut?: SerialRun[];
}

export interface ReturnRecord {
  deductionId: string;
  id: string;
  restock: boolean;
  createdMs: number;
  /** By the locations that the units were taken from. */
  lines: ReturnedLine[];
  /** Where the units that had left the shelf were restocked, if the request said. */
  to: string | null;
  /** Identifies the request, where the lines do not. */
  digest: string | null;
}

/** An amendment or a shipment. */
export interface StepRecord {
  deductionId: string;
  kind: 'amend' | 'ship';
  id: string;
  /** Counts a deduction's amendments and shipments from 1, in the order in which they happened. */
  position: number;
  digest: string;
  createdMs: number;
  /** What was shipped, or by how much an amendment changed each line, which is below 0 for a cut. */
  lines: StepLine[];
  /** The new end of the hold, if an amendment restarted it. */
  expiresMs: number | null;
}

export interface ChangeRecord {
  kind: 'adjust' | 'count' | 'configure';
  id: string;
  digest: string;
  reason: string | null;
  createdMs: number;
}

export interface OwnedRecord {
  sku: string;
  owner: string;
  quantity: number;
  /** The part of `quantity` whose deductions have been pruned. Only the audit needs it. */
  pruned: number | null;
  stored: boolean;
}

/** Why a balance moved. */
export interface Cause {
  kind: MovementKind;
  ref: string;
  deductionId: string | null;
  atMs: number;
  /** The held units that it moves belong to a `shipLater` deduction. */
  shipLater?: boolean;
}

export interface MovementRecord extends Cause {
  item: ItemRecord;
  version: number;
  /** The item's `latestMs` after it, which is `atMs` unless an earlier movement has a later time. */
  orderMs: number;
  /** The number of the first unit taken, where the movement gave out numbers. */
  serial: number | null;
  availableBefore: number;
  heldBefore: number;
  availableAfter: number;
  heldAfter: number;
}
