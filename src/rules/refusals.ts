import type { ItemKey } from './keys.js';
import { QUANTITY_MAX } from './limits.js';
import type { Refusal, RefusalReason, Shortage } from './results.js';

const MESSAGES: Record<RefusalReason['code'], string> = {
  unknown_deduction: 'No deduction has this id',
  id_reused: 'This id was already used with other content',
  cancelled: 'The deduction was cancelled',
  expired: 'The hold has expired',
  confirmed: 'The deduction is confirmed, and no longer held',
  not_confirmed: 'The deduction is only a hold. Confirm it before it ships',
  shipped: 'Some of the deduction has shipped. Use amend to drop the rest, and giveBack for returns',
  revision_mismatch: 'The deduction has been amended since the revision given',
  exceeds_held: 'The shipment asks for more than the deduction holds',
  unknown_sku: 'An item does not exist. An adjustment or a count creates it',
  version_mismatch: 'An item has changed since the version given',
  exceeds_deducted: 'A return or a cut asks for more than is still out',
  owner_limit: 'The owner would have more than the limit',
  overflow: `A total would pass ${QUANTITY_MAX}`,
  insufficient_stock: 'There is not enough stock',
};

export function refuse(reason: RefusalReason, message: string = MESSAGES[reason.code]): Refusal {
  return { ok: false, ...reason, message };
}

export function refuseItems(code: 'unknown_sku' | 'overflow', itemKeys: ItemKey[]): Refusal {
  return refuse({ code, items: itemKeys.map(({ sku, location }) => ({ sku, location })) });
}

export function itemName({ sku, location }: Pick<ItemKey, 'sku' | 'location'>): string {
  return JSON.stringify(sku) + (location ? ` at ${JSON.stringify(location)}` : '');
}

/** A shortage whose message explains its first item, since the numbers alone would not show why it is short. */
export function refuseShortages(shortages: Shortage[], cause: string, remedy?: string): Refusal {
  const others = shortages.length - 1;
  const more = others === 1 ? 'One more item is short' : others > 1 && `${others} more items are short`;
  return refuse({ code: 'insufficient_stock', shortages }, [cause, more, remedy].filter(Boolean).join('. '));
}

export function shortage({ sku, location }: ItemKey, requested: number, available: number): Shortage {
  return { sku, location, requested, available };
}
