export interface Figures {
  /** Units that buyers were sold beyond the stock, over all the sell-outs. */
  oversold: number;
  /** Orders that were accepted in the rush and are missing from the row. */
  lostUpdates: number;
  retries: number;
  perSecond: number;
  p99Ms: number;
  /** Orders accepted in the rush, which is what `lostUpdates` and `retries` are out of. */
  orders: number;
  /** Orders that ran out of tries, and were told so. */
  gaveUp: number;
  /** Orders of the rush that went through the cache tier. */
  cachedOrders: number;
  sellOuts: number;
  /** The lowest that a sell-out left its stock. */
  lowestStock: number;
}

export type SchemeResult = { name: string; how: string; safe: boolean } & (
  | ({ ran: true } & Figures)
  | ({ ran: false; reason: string } & Record<keyof Figures, null>)
);

export interface Step {
  actor: string;
  action: string;
  outcome: string;
  /** The row in the database after the step. */
  row: string;
}

export interface Interleaving {
  scheme: string;
  title: string;
  actors: { name: string; process: number; wants: string }[];
  start: string;
  steps: Step[];
  verdict: 'right' | 'oversold' | 'lost update' | 'missed change';
  summary: string;
}

export interface Report {
  /** The URL without its secrets. */
  database: string;
  server: string;
  startedAt: string;
  processes: number;
  buyers: number;
  seconds: number;
  schemes: SchemeResult[];
  /** What the database does with no scheme at all, one commit a statement. */
  baselines: { insertsPerSecond: number; hotRowUpdatesPerSecond: number };
  interleavings: Interleaving[];
}

export const wentWrong = (result: SchemeResult): boolean =>
  result.ran && (result.oversold > 0 || result.lostUpdates !== 0 || result.lowestStock < 0);

export const SELL_OUTS_MAX = 10;
export const ORDER_UNITS = 2;
/** Odd, so that the last order asks for more than is left. */
export const SELL_OUT_STOCK = 21;
