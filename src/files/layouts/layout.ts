import type { Note, Role } from '../notes/causes.js';

/** Known headers in ranks. A header wins over those of later ranks, and two of one rank are ambiguous. */
export type KnownHeaders = Partial<Record<Role, string[][]>>;

/** What is particular to one shop system's export. Headers are compared as `fold` leaves them. */
export interface Shop {
  name: string;
  /** A header is this shop's if it has every title of one of these lists. */
  signatures: string[][];
  /** These come before the common headers of the same role. An empty list turns the role off. */
  known?: KnownHeaders;
  /** A column whose cell, where it is filled, wins over the SKU or the quantity. */
  overrides?: Partial<Record<'sku' | 'quantity', string>>;
  /** How to find the units that are on the shelf, but that the shop has promised to somebody. */
  committed?: {
    /** The quantity columns that include such units. */
    within: string[];
    columns: string[];
    /** Without those columns, the committed units are the quantity less this one. */
    available: string[];
  };
  /** For a file with a quantity column for each location: the titles that are not locations. */
  notLocations?: RegExp[];
  /** Words that stand in a quantity's place, in lower case, and why such a row is skipped. */
  words?: Record<string, Note>;
  /** Why an export of this kind would have no quantity column. */
  noQuantity?: Note;
  /** Takes the SKU out of its cell's text. */
  skuIn?(text: string): string;
}

export interface Layout {
  required: Role[];
  known: KnownHeaders;
  /** The first whose signature fits is taken. */
  shops: Shop[];
}

/** `On hand`, `onHand` and `ON_HAND` are one header. */
export const fold = (title: string): string =>
  title
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_.*:-]/g, '');
