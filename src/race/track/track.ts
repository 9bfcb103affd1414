import { type Sql, sql } from '../../db/sql.js';
import { openEngine } from '../../engine/open.js';
import type { Stock } from '../../engine/stock.js';

/** Where a race is run. Every process of it gets a copy. */
export interface Track {
  url: string;
  redis?: string | undefined;
  zookeeper?: string | undefined;
  /** Starts the name of every table of this race, and of no other. */
  prefix: string;
}

/** The scratch tables that stand for a user's own, and their keys. */
export const KEYS = { coupon: 'id', route: 'route_no', sale: 'id' } as const;

export type ScratchTable = keyof typeof KEYS;

export const tableOf = ({ prefix }: Track, table: ScratchTable): Sql => sql.id(prefix + table);

export const enginePrefixOf = ({ prefix }: Track): string => `${prefix}e_`;

export const keyPrefixOf = ({ prefix }: Track): string => `lastunit:${prefix}:`;

/** The Redis URL under which every key that a scheme makes can be found again. */
export function scratchRedisOf(track: Track): string {
  const url = new URL(track.redis as string);
  url.searchParams.set('keyPrefix', keyPrefixOf(track));
  return url.href;
}

export function openScratchEngine(track: Track, cache: boolean): Promise<Stock> {
  // A sell-out would be over before its item was busy enough for the cache.
  const tuning = { tablePrefix: enginePrefixOf(track), busyPerSecond: 0 };
  return openEngine({ url: track.url, cache: cache ? scratchRedisOf(track) : undefined }, tuning);
}
