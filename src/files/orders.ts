import { COMMAND_LINES_MAX, NAME_LENGTH_MAX, QUANTITY_MAX } from '../rules/limits.js';
import { ORDERS } from './layouts/common.js';
import { note } from './notes/causes.js';
import { throwIfUnusable } from './notes/error.js';
import { Findings } from './notes/tally.js';
import { nameIn, storedText } from './table/cells.js';
import type { Entry, ItemName } from './table/entries.js';
import { type Reading, type ReadOptions, readTable } from './table/read.js';
import type { FileInput } from './table/source.js';

export interface OrderLine extends ItemName {
  quantity: number;
  former: ItemName | undefined;
}

export interface Order {
  id: string;
  /** Where the order first appears. */
  line: number;
  lines: OrderLine[];
}

export interface Orders {
  reading: Reading;
  findings: Findings;
  /** The orders to send, in order of first appearance. */
  sales: Order[];
  /** Orders with a quantity below 1: cancellations and write-offs, which name no sale. */
  others: number;
}

export interface OrderOptions extends ReadOptions {
  /** Put before each order's id, to keep it apart from those of another source. */
  idPrefix?: string;
}

/** Reads and checks a whole file of order lines. All the rows with one id are one order, wherever they stand. */
export async function readOrders(file: FileInput, options: OrderOptions): Promise<Orders> {
  const findings = new Findings(options.onRemark);
  const orders = new Map<string, Order>();
  const take = ({ line, sku, location, quantity, former, cell }: Entry): void => {
    // An id is what keeps an order from being taken twice, so it is read exactly as every release has read it.
    const name = nameIn(cell('order'), 'order', storedText(cell('order')));
    const id = (options.idPrefix ?? '') + name;
    if (typeof quantity !== 'number') findings.problem(line, quantity);
    else if (typeof name !== 'string') findings.problem(line, name);
    else if (name === '') findings.skip(line, note('blank', 'order'));
    else if ([...id].length > NAME_LENGTH_MAX) findings.problem(line, note('longId'));
    else {
      const order = orders.get(id) ?? { id, line, lines: [] };
      orders.set(id, order);
      const length = order.lines.push({ sku, location, quantity, former });
      if (length === COMMAND_LINES_MAX + 1) findings.problem(line, note('longOrder', id));
    }
  };
  const reading = await readTable(file, ORDERS, options, findings, () => take);
  const sales = [...orders.values()].filter(({ lines }) => lines.every(({ quantity }) => quantity > 0));
  for (const { id, line, lines } of sales) {
    if (lines.reduce((sum, { quantity }) => sum + quantity, 0) > QUANTITY_MAX)
      findings.problem(line, note('largeOrder', id));
  }
  throwIfUnusable(findings, orders.size);
  return { reading, findings, sales, others: orders.size - sales.length };
}
