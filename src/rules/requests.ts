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
