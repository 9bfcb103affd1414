import { type Note, note, type Role } from '../notes/causes.js';
import type { Findings } from '../notes/tally.js';
import {
  type Cell,
  type DecimalMark,
  isBlank,
  nameIn,
  type Row,
  shownText,
  storedText,
  wholeNumberIn,
} from './cells.js';
import type { Header } from './header.js';

export interface ItemName {
  sku: string;
  location: string;
}

/** An item and its quantity, from one row. */
export interface Entry extends ItemName {
  line: number;
  /** The quantity as the file gives it, or what is wrong with it. */
  quantity: number | Note;
  /** How many of those units the shop has promised to somebody. */
  committed: number;
  /** The item as release 0.1.0 read it, where that differs. */
  former: ItemName | undefined;
  cell(role: Role): Cell | undefined;
}

/** Shopify's words for a product that a location does not carry. Files made from its exports keep them. */
const NOT_STOCKED = /^not stocked$/i;
const NO_VALUE = /^(n\/a)?$/i;

/** Turns the rows under one header into entries, and tells `findings` of those that give none. */
export class EntryReader {
  constructor(
    private readonly header: Header,
    private readonly options: { location?: string; decimalMark?: DecimalMark },
    private readonly findings: Findings,
    private readonly take: (entry: Entry) => void,
  ) {}

  read(row: Row): void {
    const { columns, locationColumns, titles, shop } = this.header;
    const skuCell = this.cellFor('sku', row);
    const text = shownText(skuCell);
    const sku = nameIn(skuCell, 'sku', shop?.skuIn?.(text) ?? text);
    if (sku === '') this.findings.skip(row.line, note('blank', 'sku'));
    else if (locationColumns.length === 0) {
      const title = titles[columns.quantity ?? -1];
      this.readItem(row, sku, row.cells[columns.location ?? -1], this.cellFor('quantity', row), title);
    } else {
      for (const column of locationColumns) this.readItem(row, sku, titles[column], row.cells[column], titles[column]);
    }
  }

  private cellFor(role: 'sku' | 'quantity', { cells }: Row): Cell | undefined {
    const override = cells[this.header.overrides[role] ?? -1];
    const isFilled = override !== undefined && !(typeof override === 'string' && NO_VALUE.test(override.trim()));
    return isFilled ? override : cells[this.header.columns[role] ?? -1];
  }

  private readItem(
    row: Row,
    sku: string | Note,
    place: Cell | undefined,
    amount: Cell | undefined,
    title?: string,
  ): void {
    const { line, cells } = row;
    const reason = this.reasonToSkip(row, amount, title);
    const named = nameIn(place, 'location', shownText(place));
    if (reason) this.findings.skip(line, reason);
    else if (typeof sku !== 'string') this.findings.problem(line, sku);
    else if (typeof named !== 'string') this.findings.problem(line, named);
    else {
      const location = named || (this.options.location ?? '');
      const quantity = wholeNumberIn(amount, this.options.decimalMark);
      const committed = this.committedIn(row);
      this.take({
        line,
        sku,
        location,
        quantity: typeof committed === 'number' ? quantity : committed,
        committed: typeof committed === 'number' ? committed : 0,
        former: this.formerName(row, place, sku, location),
        cell: (role) => cells[this.header.columns[role] ?? -1],
      });
    }
  }

  private reasonToSkip({ cells }: Row, amount: Cell | undefined, title: string | undefined): Note | undefined {
    if (isBlank(amount)) return note('blank', 'quantity');
    if (typeof amount !== 'string') return undefined;
    const { shop, columns } = this.header;
    const text = amount.trim();
    if (title !== undefined && (text === title || cells[columns.quantity ?? -1] === title)) {
      // A location may be called "1", and then its title is no sign of a header.
      if (!/^\d+$/.test(title)) return note('headerAgain');
    }
    if (NOT_STOCKED.test(text)) return note('notStocked');
    return shop?.words && Object.hasOwn(shop.words, text.toLowerCase()) ? shop.words[text.toLowerCase()] : undefined;
  }

  private committedIn({ cells }: Row): number | Note {
    const { committed, available, columns } = this.header;
    const numberAt = (column = -1): number | Note | undefined => {
      const cell = cells[column];
      return isBlank(cell) || NOT_STOCKED.test(shownText(cell))
        ? undefined
        : wholeNumberIn(cell, this.options.decimalMark);
    };
    if (available !== undefined) {
      const [all, free] = [numberAt(columns.quantity), numberAt(available)];
      if (typeof free === 'object') return free;
      return typeof all === 'number' && free !== undefined ? Math.max(0, all - free) : 0;
    }
    let sum = 0;
    for (const column of committed) {
      const units = numberAt(column) ?? 0;
      if (typeof units !== 'number') return units;
      sum += Math.max(0, units);
    }
    return sum;
  }

  private formerName({ cells }: Row, place: Cell | undefined, sku: string, location: string): ItemName | undefined {
    const cell = cells[this.header.columns.sku ?? -1];
    if (cell !== this.cellFor('sku', { line: 0, cells })) return undefined;
    const [skuText, placeText] = [storedText(cell), storedText(place)];
    if (skuText === sku && (placeText === location || placeText === '')) return undefined;
    const former = [nameIn(cell, 'sku', skuText), nameIn(place, 'location', placeText) || location];
    const [formerSku, formerLocation] = former;
    if (typeof formerSku !== 'string' || typeof formerLocation !== 'string') return undefined;
    return formerSku === sku && formerLocation === location ? undefined : { sku: formerSku, location: formerLocation };
  }
}
