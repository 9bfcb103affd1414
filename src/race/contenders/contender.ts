import type { Row } from '../../db/connection.js';

export interface Outcome {
  accepted: boolean;
  retries: number;
}

/** Called between each read and its write. A script holds a writer here while another acts. */
export type AfterRead = (read: Row) => Promise<void>;

/** One scheme, open in one process. */
export interface Contender {
  /** A negative quantity is a return, for the schemes that read before they write. */
  buy(id: number, quantity: number, afterRead?: AfterRead): Promise<Outcome>;
  append?(id: number, slot: string, afterRead: AfterRead): Promise<Outcome>;
  /** How many orders have gone through the cache tier. */
  cachedOrders?(): number;
  close(): Promise<void>;
}

type Update = (id: number, change: (row: Row) => Promise<Row | undefined>) => Promise<Outcome>;

/** How a message consumer commonly retries. */
export const ROUTE_RETRY = { triesMax: 5, pauseMs: 1000 };

export const withSlot = (times: unknown, slot: string): string => (times ? `${times},${slot}` : slot);

/** The two jobs, for any scheme that reads a row, changes it and writes it back. */
export function jobsOf(updateCoupon: Update, updateRoute: Update): Omit<Contender, 'close'> {
  return {
    buy: (id, quantity, afterRead) =>
      updateCoupon(id, async (row) => {
        await afterRead?.(row);
        return Number(row.stock) >= quantity ? { stock: Number(row.stock) - quantity } : undefined;
      }),
    append: (id, slot, afterRead) =>
      updateRoute(id, async (row) => {
        await afterRead(row);
        return { route_times: withSlot(row.route_times, slot) };
      }),
  };
}
