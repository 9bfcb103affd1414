import { fold, type Layout, type Shop } from '../layouts/layout.js';
import { type Note, note, type Role } from '../notes/causes.js';
import { invalidFile } from '../notes/error.js';
import { isBlank, type Row, shownText } from './cells.js';

export interface ColumnOptions {
  /** Headers that the user names, in place of the known ones. `false` reads no column for that role. */
  columns?: Partial<Record<Role, string | false>>;
  /** Quantity columns, each headed by the name of its location. */
  locationColumns?: string[];
  /** The location of rows that name none. */
  location?: string;
}

/** The numbers in here are indexes of `titles`. */
export interface Header {
  line: number;
  titles: string[];
  columns: Partial<Record<Role, number>>;
  locationColumns: number[];
  shop: Shop | undefined;
  overrides: { sku?: number; quantity?: number };
  /** The columns of committed units or, failing those, the column of what is left without them. */
  committed: number[];
  available: number | undefined;
  /** The quantity includes the shop's committed units, and no column says how many they are. */
  hidesCommitted: boolean;
}

export interface Table {
  header: Header;
  sheet?: string;
  /** Whether the workbook shows other sheets. */
  hasSiblings?: boolean;
  /** The rows under the header, some at a time. */
  rows: AsyncIterable<Row[]>;
  /** Says what is wrong with a row whose cells may not be under their headers. */
  misalignment?(row: Row): Note | undefined;
}

const TITLES_SHOWN_MAX = 20;
const TITLE_LENGTH_MAX = 200;

/** One row, read as titles. */
class Titles {
  readonly folded: string[];

  constructor(readonly texts: string[]) {
    this.folded = texts.map(fold);
  }

  find(names: string[] = []): number[] {
    const wanted = names.map(fold);
    return this.folded.flatMap((title, column) => (wanted.includes(title) ? [column] : []));
  }

  /** A user's own spelling tells apart two titles that fold alike. */
  named(name: string): number[] {
    const exact = this.texts.flatMap((title, column) => (title === name ? [column] : []));
    return exact.length > 0 ? exact : this.find([name]);
  }

  at(columns: number[]): string[] {
    return columns.map((column) => this.texts[column] ?? '');
  }
}

interface Miss {
  line: number;
  titles: string[];
  roles: Role[];
  named: string[];
  shop: Shop | undefined;
}

/** Finds the header among the first rows of a file, by the names of its columns. */
export class HeaderSearch {
  /** The header, or else the row that came nearest to being one. */
  nearest: Miss | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly options: ColumnOptions,
  ) {}

  /** The header that this row is, if it is one. */
  match({ line, cells }: Row): Header | undefined {
    if (cells.every(isBlank)) return undefined;
    const titles = new Titles(Array.from(cells, (cell) => shownText(cell).slice(0, TITLE_LENGTH_MAX)));
    const { columns: names = {}, locationColumns: places = [] } = this.options;
    const shop = this.layout.shops.find(({ signatures }) =>
      signatures.some((signature) => signature.every((title) => titles.folded.includes(fold(title)))),
    );
    const roles = (Object.keys(this.layout.known) as Role[]).filter(
      (role) => places.length === 0 || role === 'sku' || names[role],
    );
    const found = new Map(roles.map((role) => [role, this.candidates(role, titles, shop)]));
    const locationColumns =
      places.length > 0 ? places.flatMap((place) => titles.named(place)) : this.shopLocations(titles, shop, found);

    const absent = roles.filter((role) => found.get(role)?.length === 0);
    const miss: Miss = {
      line,
      shop,
      titles: titles.texts,
      roles: absent.filter(
        (role) =>
          !names[role] && this.layout.required.includes(role) && !(role === 'quantity' && locationColumns.length > 0),
      ),
      named: [...absent.flatMap((role) => names[role] || []), ...places.filter((place) => !titles.named(place).length)],
    };
    if (!this.nearest || (lack(this.nearest) - lack(miss) || width(miss) - width(this.nearest)) > 0)
      this.nearest = miss;
    if (lack(miss) > 0) return undefined;

    const columns: Header['columns'] = {};
    for (const [role, at] of found) {
      if (at.length > 1) throw invalidFile(note('rivalColumns', role, titles.at(at.slice(0, 5))), line);
      if (at.length > 0) columns[role] = at[0];
    }
    const used = [...Object.values(columns), ...locationColumns];
    const [twice] = titles.at(used.filter((column, index) => used.indexOf(column) < index));
    if (twice !== undefined) throw invalidFile(note('columnTwice', twice));
    return { line, titles: titles.texts, columns, locationColumns, shop, ...this.extras(titles, shop, columns) };
  }

  /** Why no row matched. */
  failure(): Error {
    if (!this.nearest) return invalidFile(note('empty'));
    const { titles, line, roles, named, shop } = this.nearest;
    if (shop?.noQuantity && roles.includes('quantity')) return invalidFile(shop.noQuantity);
    return invalidFile(note('noHeader', roles, named, line, titles.filter(Boolean).slice(0, TITLES_SHOWN_MAX)));
  }

  private candidates(role: Role, titles: Titles, shop: Shop | undefined): number[] {
    const { columns: names = {} } = this.options;
    const own = names[role];
    if (own === false) return [];
    if (own) return titles.named(own);
    const taken = titles.find(Object.values(names).flatMap((name) => name || []));
    const ofShop = shop?.known?.[role];
    // Where columns are named after locations, one called "Warehouse" or "Stock" is not the common header.
    const isExclusive = ofShop && (ofShop.length === 0 || shop?.notLocations);
    for (const rank of [...(ofShop ?? []), ...((!isExclusive && this.layout.known[role]) || [])]) {
      const columns = titles.find(rank).filter((column) => !taken.includes(column));
      if (columns.length > 0) return columns;
    }
    return [];
  }

  private shopLocations(titles: Titles, shop: Shop | undefined, found: Map<Role, number[]>): number[] {
    const { notLocations } = shop ?? {};
    if (!notLocations || found.get('location')?.length) return [];
    const isPlace = (title: string): boolean => title !== '' && !notLocations.some((field) => field.test(title));
    const places = titles.folded.flatMap((title, column) => (isPlace(title) ? [column] : []));
    const [quantity] = found.get('quantity') ?? [];
    if (quantity === undefined) return places;
    // One location's column, chosen as the quantity, must still land at that location, unless another is named.
    const { columns = {}, location } = this.options;
    if (!columns.quantity || columns.location === false || location || !places.includes(quantity)) return [];
    found.delete('quantity');
    return [quantity];
  }

  private extras(
    titles: Titles,
    shop: Shop | undefined,
    { quantity = -1 }: Header['columns'],
  ): Pick<Header, 'overrides' | 'committed' | 'available' | 'hidesCommitted'> {
    const override = (role: 'sku' | 'quantity'): number | undefined => {
      const title = shop?.overrides?.[role];
      return title && !this.options.columns?.[role] ? titles.find([title])[0] : undefined;
    };
    const rule = titles.find(shop?.committed?.within).includes(quantity) ? shop?.committed : undefined;
    const committed = titles.find(rule?.columns);
    const available = committed.length > 0 ? undefined : titles.find(rule?.available)[0];
    return {
      overrides: { sku: override('sku'), quantity: override('quantity') },
      committed,
      available,
      hidesCommitted: rule !== undefined && committed.length === 0 && available === undefined,
    };
  }
}

const lack = ({ roles, named }: Miss): number => roles.length + named.length;
const width = ({ titles }: Miss): number => titles.length;
