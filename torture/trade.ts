import type { Amend, CartLine, Command, Deduct, GiveBack, Level, Place } from './checker/history.js';
import type { Random } from './random.js';

const at = (sku: string, location = ''): Place => ({ sku, location });
export const HOT: Place[] = [at('ticket'), at('console')];
const COUPON = at('coupon');
const SHELF: Place[] = [...HOT, at('mug'), at('mug', 'north'), at('Mug'), at('lamp')];
const FURNITURE = ['chair', 'desk'];
const WAREHOUSES = ['east', 'west', 'south'];
const STORED: Place[] = FURNITURE.flatMap((sku) => WAREHOUSES.map((location) => at(sku, location)));
export const COUNTED: Place[] = [...SHELF, ...STORED];
export const ITEMS: Place[] = [...COUNTED, COUPON];
const RECENT_MAX = 60;

/** Makes up one client's commands. All of them are valid, and many will be refused. */
export class Trade {
  private ids = 0;

  /** Any client may follow up the `recent` deductions, even before they are answered. */
  constructor(
    private readonly name: string,
    private readonly recent: Deduct[],
    private readonly random: Random,
  ) {}

  newId(): string {
    return `${this.name}-${++this.ids}`;
  }

  any(): Command {
    const { recent, random } = this;
    const roll = random.between(1, 100);
    if (roll <= 15 || recent.length === 0) return this.sale(SHELF);
    if (roll <= 25) return this.sale(SHELF, { holdSeconds: random.between(1, 2) });
    if (roll <= 31) return this.furnitureSale(false);
    if (roll <= 37) {
      const lines = [{ ...COUPON, quantity: 1, ownerLimit: 2 }];
      return this.sale(SHELF, { lines, owner: `owner-${random.between(1, 20 + (this.ids >> 1))}` });
    }
    if (roll <= 50) {
      const deltaOf = (): number => (random.percent(80) ? random.between(1, 8) : -random.between(1, 8));
      const lines = random.some(ITEMS, 5).map((place) => ({ ...place, delta: deltaOf() }));
      return { type: 'adjust', id: this.newId(), lines, allowShort: random.percent(20) };
    }
    if (roll <= 53) return this.configuration();
    return this.followUp(random.pick(recent));
  }

  sale(places: Place[], terms: Partial<Deduct> = {}): Deduct {
    const { recent, random } = this;
    const lines = random.some(places, random.between(1, 3)).map((place) => this.lineOf(place));
    const sale: Deduct = { type: 'deduct', id: this.newId(), lines, ...terms };
    if (recent.push(sale) > RECENT_MAX) recent.shift();
    return sale;
  }

  /** Its furniture is left to be allocated, and now and then a line that names its location goes along. */
  furnitureSale(shipLater: boolean): Deduct {
    const { random } = this;
    const open = random.some(FURNITURE, 2).map((sku) => ({ sku, quantity: random.between(1, 6) }));
    return this.sale(SHELF, {
      lines: random.percent(25) ? [...open, this.lineOf(random.pick(SHELF))] : open,
      from: random.some(WAREHOUSES, 5),
      split: random.pick([undefined, 'allow', 'avoid', 'never']),
      holdSeconds: random.pick([undefined, 1, 2]),
      shipLater,
    });
  }

  followUp(sale: Deduct): Command {
    const { random } = this;
    const { id } = sale;
    const roll = random.between(1, 100);
    if (roll <= 22) return { type: 'confirm', id };
    if (roll <= 32) return { type: 'cancel', id, ifHeld: random.percent(40) };
    if (roll <= 36) return { ...sale, lines: sale.lines.map((line) => ({ ...line, quantity: line.quantity + 1 })) };
    if (roll <= 62) return this.amendment(sale);
    if (roll <= (sale.shipLater ? 84 : 65)) return this.shipment(sale, random.percent(20));
    return this.giveBack(sale);
  }

  shipment(sale: Deduct, whole: boolean): Command {
    return { type: 'ship', id: this.newId(), deductionId: sale.id, lines: whole ? undefined : this.partOf(sale) };
  }

  /** The count is sometimes of fewer units than are held. */
  count(place: Place, level: Level): Command {
    const { random } = this;
    const guard = random.pick([{}, { ifVersion: level.version }, { asOfVersion: level.version }]);
    const lines = [{ ...place, onHand: Math.max(0, level.held + random.between(-5, 20)), ...guard }];
    return { type: 'count', id: this.newId(), lines, allowShort: random.percent(50) };
  }

  private configuration(): Command {
    const { random } = this;
    const lines = random.some(COUNTED, 3).map((place) => ({
      ...place,
      ...random.pick([{ floor: 0 }, { floor: random.between(1, 4) }, { floor: -random.between(1, 12) }, {}]),
      ...random.pick([{ lowAt: null }, { lowAt: random.between(0, 6) }, {}]),
    }));
    return { type: 'configure', id: this.newId(), lines };
  }

  private amendment(sale: Deduct): Amend {
    const { random } = this;
    const kept = random.some(sale.lines, 4).map(({ sku, location }) => this.lineOf({ sku, location }));
    const extra = sale.from && random.percent(50) ? { sku: random.pick(FURNITURE) } : random.pick(SHELF);
    const adds = !sale.owner && random.percent(30) && !kept.some(({ sku }) => sku === extra.sku);
    const lines = adds ? [...kept, this.lineOf(extra)] : kept;
    const change = sale.holdSeconds
      ? random.pick([{ lines }, { lines, holdSeconds: 1 }, { holdSeconds: 1 }])
      : { lines };
    const ifRevision = random.percent(20) ? random.between(1, 2) : undefined;
    return { type: 'amend', id: this.newId(), deductionId: sale.id, ...change, ifRevision };
  }

  private giveBack(sale: Deduct): GiveBack {
    const { random } = this;
    const restock = random.percent(80);
    const elsewhere = restock && !sale.owner && random.percent(30);
    const to = elsewhere ? random.pick(['repairs', ...(sale.from ?? [])]) : undefined;
    return { type: 'giveBack', id: this.newId(), deductionId: sale.id, lines: this.partOf(sale), restock, to };
  }

  private partOf({ lines, from = [] }: Deduct): CartLine[] {
    const { random } = this;
    return random.some(lines, 2).map(({ sku, location }) => {
      const guess = random.percent(20) ? random.pick(from) : undefined;
      return { sku, location: location ?? guess, quantity: random.between(1, 2) };
    });
  }

  private lineOf(place: Omit<CartLine, 'quantity'>): CartLine {
    return { ...place, quantity: this.random.between(1, 3) };
  }
}
