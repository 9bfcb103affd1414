// The rules by which each of an item's movements follows from the one before.
import type { ItemKey } from '../../rules/keys.js';
import type { MovementKind } from '../../rules/results.js';
import type { StoredMovement } from '../../store/ledger.js';
import type { Checkpoint } from '../../store/upkeep/checkpoints.js';

/** Whether this kind of movement can change what is available and what is held by these amounts. */
function isPossible(kind: MovementKind, available: number, held: number): boolean {
  const staysOrLeaves = held === 0 || held === -available;
  switch (kind) {
    case 'deduct':
      return available < 0 && staysOrLeaves;
    case 'hold':
      return available < 0 && held === -available;
    case 'adjust':
    case 'count':
      return held === 0;
    case 'configure':
      return available === 0 && held === 0;
    case 'amend':
      return available !== 0 && staysOrLeaves;
    case 'ship':
      return available === 0 && held < 0;
    case 'shortfall':
      return available > 0 && held === 0;
    case 'confirm':
      return available === 0 && held <= 0;
    case 'return':
      return held <= 0 && (available === 0 || available >= -held);
    case 'cancel':
      return available > 0 && held <= 0 && available >= -held;
    case 'expire':
      return available > 0 && held === -available;
    default:
      return false;
  }
}

/** An item before its first movement. */
export function originOf({ key, sku, location }: ItemKey): Checkpoint {
  return { key, sku, location, version: 0, available: 0, held: 0, issued: 0, countedVersion: 0 };
}

function flawOf(at: Checkpoint, movement: StoredMovement): string | undefined {
  const { kind, version, serial, availableBefore, heldBefore, availableAfter, heldAfter } = movement;
  if (version !== at.version + 1) return `follows movement ${at.version}`;
  if (availableBefore !== at.available || heldBefore !== at.held) return 'does not start where the one before ended';
  if (!isPossible(kind, availableAfter - availableBefore, heldAfter - heldBefore))
    return `is not a possible ${JSON.stringify(kind)}`;
  if (heldAfter < 0 || availableAfter + heldAfter < 0) return 'ends below zero';
  return serial !== null && serial <= at.issued ? 'gives out a number again' : undefined;
}

/** Moves `at` past a movement, and says what is wrong with that movement, if anything is. */
export function advance(at: Checkpoint, movement: StoredMovement): string | undefined {
  const flaw = flawOf(at, movement);
  const { kind, version, serial, availableBefore, availableAfter, heldAfter } = movement;
  at.version = version;
  at.available = availableAfter;
  at.held = heldAfter;
  if (serial !== null) at.issued = Math.max(at.issued, serial - 1 + availableBefore - availableAfter);
  if (kind === 'count') at.countedVersion = version;
  return flaw;
}
