import { type Command, type ItemKey, pairKey } from './commands.js';
import { isOverdue } from './lifecycle.js';
import type { UnitOfWork } from './unit-of-work.js';

/** The items of a stored deduction, and the owner whose totals change with it. */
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
  readonly changes = new Map<string, [kind: string, id: string]>();
  readonly versions = new Map<string, [itemKey: ItemKey, version: number]>();

  /** `reach` is what an earlier look at the command's deduction found. */
  add(command: Command, footprint?: Footprint): void {
    if (footprint) this.addLines(footprint.lines, footprint.owner);
    if ('deductionId' in command) this.deductionIds.add(command.deductionId);
    switch (command.type) {
      case 'deduct':
        this.addLines(command.lines, command.owner);
        break;
      case 'giveBack':
        // Its items are among the deduction's, or it is refused.
        this.returns.set(pairKey(command.deductionId, command.id), [command.deductionId, command.id]);
        break;
      case 'adjust':
      case 'count':
        this.changes.set(pairKey(command.type, command.id), [command.type, command.id]);
        for (const line of command.lines) {
          this.items.set(line.key, line);
          const version = 'asOfVersion' in line && line.asOfVersion;
          if (version) this.versions.set(pairKey(line.key, String(version)), [line, version]);
        }
        break;
      case 'fold':
        this.addLines(command.lines, null);
        break;
    }
  }

  /** Returns and past versions are never needed without an id. */
  get onlyItems(): boolean {
    return this.owned.size + this.deductionIds.size + this.changes.size === 0;
  }

  addLines(lines: readonly ItemKey[], owner: string | null): void {
    for (const line of lines) {
      this.items.set(line.key, line);
      if (owner !== null) this.owned.set(pairKey(line.sku, owner), [line.sku, owner]);
    }
  }

  /** What must also be locked, if this command may change a stored deduction whose rows are not. */
  unmetBy(unit: UnitOfWork, command: Command): Footprint | undefined {
    const deduction = 'deductionId' in command ? unit.deductions.get(command.deductionId) : undefined;
    if (!deduction || deduction.state === 'cancelled' || deduction.state === 'expired') return undefined;
    const { lines, owner } = deduction;
    const releases = command.type === 'cancel' || command.type === 'giveBack' || isOverdue(deduction, unit.nowMs);
    if (!releases && (command.type !== 'confirm' || deduction.state !== 'held')) return undefined;
    const locked = (line: ItemKey): boolean =>
      unit.items.has(line.key) && (owner === null || !releases || this.owned.has(pairKey(line.sku, owner)));
    return lines.every(locked) ? undefined : { lines, owner: releases ? owner : null };
  }
}
