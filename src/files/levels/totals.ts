/** No shop has a SKU of these names. */
const ALWAYS = /^(grandtotals?|sub-?totals?|zwischensumme|gesamtsumme|[合总小總共][计計])[:：]?$/i;
/** These could be a SKU, and are taken for a total only if the quantity bears that out. */
const BARE = /^(totals?|sum|summe|gesamt)[:：]?$/i;
const LABELLED = /^((sub)?total|summe|gesamt)[\s:]|\s(sub)?total:?$|[合总小][计計]|汇总/i;
const ANY = /total|sum|gesamt|[计計汇]/i;

/** Bounds the memory where the location column holds something else, such as a name for each row. */
const LOCATIONS_MAX = 10_000;

interface Sums {
  all: number;
  sinceTotal: number;
}

/** Follows the sums of one table's rows, to tell its totals and subtotals from its items. */
export class Totals {
  /** By location, with `undefined` for the whole table. */
  private readonly sums = new Map<string | undefined, Sums>();

  /** `doubtful` is a row named like a total that is not the sum of the rows above. */
  judge(sku: string, location: string, quantity: number): 'total' | 'doubtful' | 'item' {
    const verdict = ANY.test(sku) ? this.verdictOn(sku, location, quantity) : 'item';
    if (verdict === 'total') for (const key of [undefined, location]) this.sumsOf(key).sinceTotal = 0;
    else {
      this.count(undefined, quantity);
      if (this.sums.size < LOCATIONS_MAX || this.sums.has(location)) this.count(location, quantity);
    }
    return verdict;
  }

  private verdictOn(sku: string, location: string, quantity: number): 'total' | 'doubtful' | 'item' {
    const word = sku.replace(/\s/g, '');
    if (ALWAYS.test(word)) return 'total';
    const isSum = [this.sums.get(undefined), this.sums.get(location)].some(
      (sums) => sums && (sums.all === quantity || sums.sinceTotal === quantity),
    );
    if (BARE.test(word)) return isSum ? 'total' : 'doubtful';
    return isSum && quantity > 0 && LABELLED.test(sku) ? 'total' : 'item';
  }

  private count(key: string | undefined, quantity: number): void {
    const sums = this.sumsOf(key);
    sums.all += quantity;
    sums.sinceTotal += quantity;
  }

  private sumsOf(key: string | undefined): Sums {
    const known = this.sums.get(key);
    if (known) return known;
    const sums = { all: 0, sinceTotal: 0 };
    this.sums.set(key, sums);
    return sums;
  }
}
