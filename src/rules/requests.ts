import type { DeductionState } from './results.js';

/** A SKU at a location. An omitted location means `""`. */
export interface ItemRef {
  sku: string;
  location?: string;
}

export interface QuantityLine extends ItemRef {
  quantity: number;
}

/** Whether the lines that `from` fills may come from several locations. */
export type Split = 'allow' | 'avoid' | 'never';

export interface GetRequest extends ItemRef {
  /** Allow an answer that lags, so that a replica may give it. */
  stale?: boolean;
}

export interface ListRequest {
  prefix?: string;
  sku?: string;
  location?: string;
  /** Any part of a SKU or a location, in any letter case. */
  search?: string;
  /** Whether `sellable` is at or below the item's `lowAt`. */
  low?: boolean;
  /** The most that is `sellable`. 0 gives the sold-out items. */
  atMost?: number;
  cursor?: string;
  limit?: number;
  stale?: boolean;
}

export interface HistoryRequest extends ItemRef {
  cursor?: string;
  limit?: number;
  newestFirst?: boolean;
}

export interface EventsRequest {
  /** Read after this event. `now` stands for the newest. By default, reading starts at the oldest that is kept. */
  cursor?: string;
  limit?: number;
  /** How long to wait for a first event, up to 30,000. It is added to the call's deadline. */
  waitMs?: number;
}

export interface GetDeductionRequest {
  id: string;
}

export interface ListDeductionsRequest {
  owner?: string;
  /** A line has this SKU, at any location. */
  sku?: string;
  state?: DeductionState;
  /** Whether it is confirmed and still has units held. */
  unshipped?: boolean;
  /** Created at or after this time, in ISO 8601. A day alone means its start in UTC. */
  since?: string;
  /** Created before this time. */
  until?: string;
  newestFirst?: boolean;
  cursor?: string;
  limit?: number;
}

export interface ForgetOwnerRequest {
  owner: string;
}

export interface TotalRequest {
  sku: string;
  /** Only these locations. By default, all that have the SKU. */
  locations?: readonly string[];
}

export interface CheckRequest {
  lines: readonly QuantityLine[];
  /** These three are as in `deduct`. */
  from?: readonly string[];
  split?: Split;
  shipLater?: boolean;
  stale?: boolean;
}

export interface GetManyRequest {
  items: readonly ItemRef[];
}
