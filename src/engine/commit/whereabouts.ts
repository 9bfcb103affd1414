import type { Connection } from '../../db/connection.js';
import { readItemsOfSkus } from '../../store/queries.js';
import type { Store } from '../../store/store.js';
import type { Decided } from './strategy.js';

const LOCATIONS_NAMED_MAX = 10;
const SKUS_MAX = 100;

/** A SKU is often asked for at the wrong location, or with none. Its `unknown_sku` refusal then says where it is. */
export async function addWhereabouts(connection: Connection, store: Store, decided: Decided): Promise<void> {
  const refusals = decided.flatMap(([, outcome]) =>
    'ok' in outcome && !outcome.ok && outcome.code === 'unknown_sku' ? [outcome] : [],
  );
  if (refusals.length === 0) return;
  const skus = [...new Set(refusals.flatMap(({ items }) => items.map(({ sku }) => sku)))].slice(0, SKUS_MAX);
  const found = await readItemsOfSkus(connection, store, skus, SKUS_MAX * LOCATIONS_NAMED_MAX);
  const locations = new Map<string, string[]>();
  for (const { sku, location } of found) if (!locations.get(sku)?.push(location)) locations.set(sku, [location]);
  for (const refusal of refusals) {
    const missed = refusal.items.find(({ sku }) => locations.has(sku));
    if (!missed) continue;
    const named = locations.get(missed.sku)?.slice(0, LOCATIONS_NAMED_MAX) ?? [];
    refusal.message =
      `${JSON.stringify(missed.sku)} is not at the location asked for. It is at ` +
      `${named.map((location) => JSON.stringify(location)).join(', ')}: name one in location, or several in from`;
  }
}

export const hasUnknownSku = (decided: Decided): boolean =>
  decided.some(([, outcome]) => 'code' in outcome && outcome.code === 'unknown_sku');
