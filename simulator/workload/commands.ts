// What the callers ask for. Names are few and numbers small, so that commands keep meeting each other.
import type { Command, Line } from '../checker/model.js';
import type { Timeline } from '../checker/timeline.js';
import type { Random } from '../world/random.js';

const SKUS = ['a', 'b', 'c'];
const LOCATIONS = ['', 'north', 'south'];
export const ITEMS: Line[] = SKUS.flatMap((sku) => LOCATIONS.map((location) => ({ sku, location })));

/** A follow-up names one of this many latest orders, which may still be in flight. */
const RECENT = 12;

export class Commands {
  private readonly orders: Command[] = [];
  private ids = 0;
  private readonly makers: (() => Command)[];

  constructor(
    private readonly random: Random,
    private readonly timeline: Timeline,
  ) {
    const { deduct, confirm, cancel, amend, ship, giveBack, adjust, count, configure } = this;
    const often = [deduct, deduct, confirm, amend, ship, adjust];
    this.makers = [...often, ...often, deduct, cancel, giveBack, count, configure].map((make) => make.bind(this));
  }

  get comingOrderId(): string {
    return `o${Math.max(0, this.orders.length + this.random.whole(-2, 4))}`;
  }

  any(): Command {
    return this.random.pick(this.makers)();
  }

  delivery(units: number): Command {
    return { type: 'adjust', id: `k${++this.ids}`, lines: ITEMS.map((item) => ({ ...item, delta: units })) };
  }

  /** Safety stock for some items, and backorders for the others. */
  floors(): Command {
    const lines = ITEMS.map((item) => ({ ...item, floor: this.random.whole(-9, 4) }));
    return { type: 'configure', id: this.newId(), lines };
  }

  /** A plain sale or hold of one of the first items, as in a rush. */
  sale(items: number, holdSeconds?: number): Command {
    return this.order({ lines: [{ ...ITEMS[this.random.whole(0, items - 1)], quantity: 1 } as Line], holdSeconds });
  }

  /** Restarts a hold, which moves no item. */
  extension({ id: deductionId }: Command): Command {
    return { type: 'amend', id: this.newId(), deductionId, holdSeconds: 3 };
  }

  /** A hold and its confirmation, to be sent without waiting in between. */
  checkout(): Command[] {
    const hold = this.order({ lines: this.cart(false, 2), holdSeconds: 2 });
    return [hold, { type: 'confirm', id: hold.id }];
  }

  private order(fields: Partial<Command>): Command {
    const order: Command = { type: 'deduct', id: `o${this.orders.length}`, ...fields };
    this.orders.push(order);
    return order;
  }

  private newId(): string {
    // Now and then an id is used again, for other content.
    return `k${this.random.chance(0.03) ? this.random.whole(0, this.ids) : ++this.ids}`;
  }

  private maybe<Value>(chance: number, value: Value): Value | undefined {
    return this.random.chance(chance) ? value : undefined;
  }

  private cart(open: boolean, most: number): Line[] {
    const { random } = this;
    return random.some(ITEMS, 3).map((item) => ({
      ...(open && random.chance(0.8) ? { sku: item.sku } : item),
      quantity: random.whole(1, most),
    }));
  }

  private recent(fits: (order: Command) => unknown = () => true): Command {
    const latest = this.orders.slice(-RECENT);
    const fitting = latest.filter(fits);
    return this.random.pick(fitting.length > 0 ? fitting : latest) ?? this.deduct();
  }

  /** Some of the units that an order asked for. */
  private partOf({ lines = [] }: Command): Line[] {
    return this.random
      .some(lines, 2)
      .map(({ sku, location }) => ({ sku, location, quantity: this.random.whole(1, 2) }));
  }

  private deduct(): Command {
    const { random } = this;
    const [from, owner] = [this.maybe(0.5, random.some(LOCATIONS, 4)), this.maybe(0.3, random.pick(['p', 'q']))];
    const ownerLimit = owner && this.maybe(0.7, random.whole(4, 30));
    const order = this.order({
      lines: this.cart(from !== undefined, 5).map((line) => ({ ...line, ownerLimit })),
      from,
      split: from && this.maybe(0.6, random.pick(['allow', 'avoid', 'never'])),
      owner,
      shipLater: this.maybe(0.4, true),
      holdSeconds: this.maybe(0.4, random.whole(1, 2)),
    });
    return random.chance(0.03) ? { ...order, id: this.recent().id } : order;
  }

  private confirm(): Command {
    return { type: 'confirm', id: this.recent(({ holdSeconds }) => holdSeconds).id };
  }

  private cancel(): Command {
    return { type: 'cancel', id: this.recent().id, ifHeld: this.maybe(0.3, true) };
  }

  private amend(): Command {
    const { random } = this;
    const { id: deductionId, lines = [], from } = this.recent();
    const kept = random.some(lines, 4).map(({ sku, location }) => ({ sku, location, quantity: random.whole(1, 6) }));
    return {
      type: 'amend',
      id: this.newId(),
      deductionId,
      lines: random.chance(0.3) ? [...kept, ...this.cart(from !== undefined, 2)] : kept,
      holdSeconds: this.maybe(0.15, random.whole(1, 2)),
      ifRevision: this.maybe(0.15, random.whole(1, 2)),
    };
  }

  private ship(): Command {
    const order = this.recent(({ shipLater }) => shipLater);
    return { type: 'ship', id: this.newId(), deductionId: order.id, lines: this.maybe(0.7, this.partOf(order)) };
  }

  private giveBack(): Command {
    const order = this.recent();
    const restock = this.maybe(0.2, false);
    const to = restock === false ? undefined : this.maybe(0.2, this.random.pick(LOCATIONS));
    return { type: 'giveBack', id: this.newId(), deductionId: order.id, lines: this.partOf(order), restock, to };
  }

  private adjust(): Command {
    const lines = this.random.some(ITEMS, 4).map((item) => ({ ...item, delta: this.random.whole(-4, 12) }));
    return { type: 'adjust', id: this.newId(), lines, allowShort: this.maybe(0.3, true) };
  }

  private count(): Command {
    const { random } = this;
    const lines = random.some(ITEMS, 2).map((item) => {
      const version = this.timeline.levelsAt().get(`${item.sku}@${item.location}`)?.version ?? 0;
      const guard = random.pick([
        {},
        { ifVersion: version },
        { asOfVersion: Math.max(0, version - random.whole(0, 3)) },
      ]);
      return { ...item, onHand: random.whole(0, 20), ...guard };
    });
    return { type: 'count', id: this.newId(), lines, allowShort: this.maybe(0.5, true) };
  }

  private configure(): Command {
    const { random } = this;
    const lines = random
      .some(ITEMS, 3)
      .map((item) => ({ ...item, floor: random.whole(-6, 4), lowAt: this.maybe(0.3, 3) }));
    return { type: 'configure', id: this.newId(), lines };
  }
}
