import type { StockReads } from '../../rules/api.js';
import type { Item } from '../../rules/results.js';
import { itemPages } from '../export.js';
import type { Level, LevelList } from '../levels/list.js';
import { note } from '../notes/causes.js';
import type { Findings } from '../notes/tally.js';

/** These bound the memory and the time that an import spends on warnings. */
const NEW_ITEMS_MAX = 20_000;
const STOCK_ITEMS_MAX = 200_000;

/** What spreadsheets and typists change in a name: letter case, width, spaces, and zeros at a number's ends. */
const likeness = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s']/g, '')
    .replace(/^0+(?=\d+(\.\d+)?$)/, '')
    .replace(/^(\d+\.\d*?)0+$/, '$1')
    .replace(/\.$/, '');

interface Match {
  /** The very name exists, so that it is no slip. */
  isKnown?: boolean;
  similar?: string;
  /** For a SKU: where it exists. */
  location?: string;
  /** For a SKU: it has units with no location. */
  isUnplaced?: boolean;
}

/** Compares the items that an import would create with those that exist. */
export class Lookalikes {
  private readonly created: Level[] = [];

  constructor(
    private readonly list: LevelList,
    private readonly findings: Findings,
  ) {}

  add(level: Level): void {
    if (this.created.length < NEW_ITEMS_MAX) this.created.push(level);
  }

  /** Warns of each look-alike, and gives the rows of an export among them, whose names must have been changed. */
  async check(stock: Pick<StockReads, 'list'>, signal?: AbortSignal): Promise<Level[]> {
    if (this.created.length === 0) return [];
    const skus = new Names(this.created.map(({ sku }) => sku));
    const locations = new Names(this.created.map(({ location }) => location));
    const isExport = this.created.some(({ version }) => version);
    let seen = 0;
    for await (const items of itemPages(stock, {})) {
      signal?.throwIfAborted();
      for (const item of items) {
        // An item that the file names too is meant to stand beside the new one.
        const isMeant = (): boolean => this.list.has(item);
        skus.compare(item.sku, isMeant, item);
        locations.compare(item.location, isMeant);
      }
      seen += items.length;
      if (seen >= STOCK_ITEMS_MAX && !isExport) break;
    }
    return this.created.filter((level) => this.judge(level, skus.of(level.sku), locations.of(level.location)));
  }

  private judge({ line, sku, location, version }: Level, ofSku: Match, ofLocation: Match): boolean {
    const similarSku = ofSku.isKnown ? undefined : ofSku.similar;
    const similarLocation = ofLocation.isKnown ? undefined : ofLocation.similar;
    if (version && (similarSku ?? similarLocation) !== undefined) return true;
    if (similarSku) this.findings.warn(line, note('similarSku', sku, similarSku));
    if (similarLocation) this.findings.warn(line, note('similarLocation', location, similarLocation));
    if (location === '' && ofSku.location) this.findings.warn(line, note('shadow', sku, ofSku.location));
    if (location !== '' && ofSku.isUnplaced) this.findings.warn(line, note('shadowPlaced', sku, location));
    return false;
  }
}

/** Some new names, and what is found of each among the existing ones. */
class Names {
  private readonly byLikeness = new Map<string, Map<string, Match>>();

  constructor(names: string[]) {
    for (const name of new Set(names)) {
      const key = likeness(name);
      this.byLikeness.set(key, (this.byLikeness.get(key) ?? new Map<string, Match>()).set(name, {}));
    }
  }

  compare(existing: string, isMeant: () => boolean, item?: Item): void {
    for (const [name, match] of this.byLikeness.get(likeness(existing)) ?? []) {
      if (name === existing) match.isKnown = true;
      if (name === existing && item && !isMeant()) {
        if (item.location) match.location ??= item.location;
        else match.isUnplaced = item.onHand > 0;
      }
      if (name !== existing && !match.similar && !isMeant()) match.similar = existing;
    }
  }

  of(name: string): Match {
    return this.byLikeness.get(likeness(name))?.get(name) ?? {};
  }
}
