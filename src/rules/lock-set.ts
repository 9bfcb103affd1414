import { type ItemKey, pairKey } from './keys.js';
import { stepKey } from './unit-of-work.js';

/** Items, and the owner whose totals of their SKUs may change. */
export interface Footprint {
  lines: readonly ItemKey[];
  owner: string | null;
}

/** The rows that some commands must lock or read before they can be decided. */
export class LockSet {
  readonly items = new Map<string, ItemKey>();
  readonly owned = new Map<string, [sku: string, owner: string]>();
  readonly deductionIds = new Set<string>();
  readonly returns = new Map<string, [deductionId: string, id: string]>();
  readonly steps = new Map<string, [deductionId: string, kind: string, id: string]>();
  readonly changes = new Map<string, [kind: string, id: string]>();
  readonly versions = new Map<string, [item: ItemKey, version: number]>();

  /** Past versions are never needed without a change. */
  get onlyItemsAndDeductions(): boolean {
    return this.owned.size + this.returns.size + this.steps.size + this.changes.size === 0;
  }

  addLines(lines: readonly ItemKey[], owner: string | null = null): void {
    for (const line of lines) {
      this.items.set(line.key, line);
      if (owner !== null) this.owned.set(pairKey(line.sku, owner), [line.sku, owner]);
    }
  }

  addStep(deductionId: string, kind: string, id: string): void {
    this.deductionIds.add(deductionId);
    this.steps.set(stepKey(deductionId, kind, id), [deductionId, kind, id]);
  }

  addChange({ type, id, lines }: { type: string; id: string; lines: readonly ItemKey[] }): void {
    this.changes.set(pairKey(type, id), [type, id]);
    this.addLines(lines);
  }

  covers({ lines, owner }: Footprint): boolean {
    return lines.every(
      ({ key, sku }) => this.items.has(key) && (owner === null || this.owned.has(pairKey(sku, owner))),
    );
  }
}
