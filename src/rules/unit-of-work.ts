import { type Amount, type ItemKey, pairKey, type Wanted } from './commands.js';
import type { DeductionState, MovementKind } from './results.js';

export interface ItemRecord extends ItemKey {
  available: number;
  held: number;
  version: number;
  /** The highest unit number given out. */
  issued: number;
  /** The version made by the last count that changed the item. */
  countedVersion: number;
  /** Set while the cache tier counts the item. */
  epoch: string | null;
  stored: boolean;
}

export interface TakenLine extends Wanted {
  returned: number;
  serial: number;
}

export interface DeductionRecord {
  id: string;
  state: DeductionState;
  owner: string | null;
  createdMs: number;
  expiresMs: number | null;
  /** Empty where a cancel came before its deduction. */
  lines: TakenLine[];
  /** The state in the database, or null for a deduction that is not there yet. */
  storedState: DeductionState | null;
}

export interface ReturnRecord {
  deductionId: string;
  id: string;
  restock: boolean;
  createdMs: number;
  lines: Amount[];
}

export interface ChangeRecord {
  kind: 'adjust' | 'count';
  id: string;
  digest: string;
  reason: string | null;
  createdMs: number;
}

export interface OwnedRecord {
  sku: string;
  owner: string;
  quantity: number;
  stored: boolean;
}

export interface Cause {
  kind: MovementKind;
  ref: string;
  deductionId: string | null;
  atMs: number;
}

export interface MovementRecord extends Cause {
  item: ItemRecord;
  version: number;
  /** The number of the first unit taken, for a `deduct` or a `hold`. */
  serial: number | null;
  availableBefore: number;
  heldBefore: number;
  availableAfter: number;
  heldAfter: number;
}

/** Everything that one transaction has read, and what its commands then changed. */
export class UnitOfWork {
  readonly items = new Map<string, ItemRecord>();
  readonly deductions = new Map<string, DeductionRecord>();
  /** By deduction and id. */
  readonly returns = new Map<string, ReturnRecord>();
  /** By kind and id. */
  readonly changes = new Map<string, ChangeRecord>();
  /** By SKU and owner. */
  readonly owned = new Map<string, OwnedRecord>();

  readonly movements: MovementRecord[] = [];
  readonly changedItems = new Set<ItemRecord>();
  readonly changedDeductions = new Set<DeductionRecord>();
  readonly changedOwned = new Set<OwnedRecord>();
  readonly newReturns: ReturnRecord[] = [];
  readonly newChanges: ChangeRecord[] = [];
  private readonly heldEarlier = new Set<ItemRecord>();

  constructor(
    /** The database's clock, read after the locks were taken. */
    readonly nowMs: number,
    /** By item and version. */
    private readonly pastOnHand?: Map<string, number>,
  ) {}

  item(itemKey: ItemKey): ItemRecord {
    const item = this.items.get(itemKey.key);
    if (!item) throw new Error(`A deduction names the item ${JSON.stringify(itemKey.sku)}, which is missing`);
    return item;
  }

  /** The only way that a balance changes, so that the ledger misses nothing. */
  move(item: ItemRecord, cause: Cause, availableDelta: number, heldDelta: number, serial: number | null = null): void {
    const { available, held } = item;
    if (held > 0) this.heldEarlier.add(item);
    item.available += availableDelta;
    item.held += heldDelta;
    item.version += 1;
    this.changedItems.add(item);
    this.movements.push({
      kind: cause.kind,
      ref: cause.ref,
      deductionId: cause.deductionId,
      atMs: cause.atMs,
      item,
      version: item.version,
      serial,
      availableBefore: available,
      heldBefore: held,
      availableAfter: item.available,
      heldAfter: item.held,
    });
  }

  /** Whether the item has had units held at any point of this unit of work. */
  everHeld({ key }: ItemKey): boolean {
    const item = this.items.get(key);
    return item !== undefined && (item.held > 0 || this.heldEarlier.has(item));
  }

  ownedBy(owner: string, sku: string): number {
    return this.owned.get(pairKey(sku, owner))?.quantity ?? 0;
  }

  own(owner: string | null, sku: string, delta: number): void {
    if (owner === null) return;
    const key = pairKey(sku, owner);
    const record = this.owned.get(key) ?? { sku, owner, quantity: 0, stored: false };
    record.quantity += delta;
    this.owned.set(key, record);
    this.changedOwned.add(record);
  }

  /** What was on hand at a version that the item has reached. */
  onHandAt(item: ItemRecord, version: number): number {
    if (version === item.version) return item.available + item.held;
    if (version === 0) return 0;
    const past = this.pastOnHand?.get(pairKey(item.key, String(version)));
    if (past !== undefined) return past;
    const recent = this.movements.find((movement) => movement.item === item && movement.version === version);
    if (!recent) throw new Error(`The ledger of ${JSON.stringify(item.sku)} has no version ${version}`);
    return recent.availableAfter + recent.heldAfter;
  }
}
