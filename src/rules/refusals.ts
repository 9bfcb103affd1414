import type { ItemKey } from './commands.js';
import { QUANTITY_MAX } from './limits.js';
import type { Refusal, RefusalReason, Shortage } from './results.js';

const MESSAGES: Record<RefusalReason['code'], string> = {
  unknown_deduction: 'No deduction has this id',
  id_reused: 'This id was already used with other content',
  cancelled: 'The deduction was cancelled',
  expired: 'The hold has expired',
  confirmed: 'The deduction is confirmed, and no longer held',
  unknown_sku: 'An item does not exist. An adjustment or a count creates it',
  version_mismatch: 'An item has changed since the version given',
  exceeds_deducted: 'A return asks for more than is still out',
  owner_limit: 'The owner would have more than the limit',
  overflow: `A total would pass ${QUANTITY_MAX}`,
  insufficient_stock: 'There is not enough stock',
};

export function refuse(reason: RefusalReason): Refusal {
  return { ok: false, ...reason, message: MESSAGES[reason.code] };
}

export function refuseItems(code: 'unknown_sku' | 'overflow', itemKeys: ItemKey[]): Refusal {
  return refuse({ code, items: itemKeys.map(({ sku, location }) => ({ sku, location })) });
}

export function shortage({ sku, location }: ItemKey, requested: number, available: number): Shortage {
  return { sku, location, requested, available };
}
