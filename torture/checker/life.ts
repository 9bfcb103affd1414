// One deduction, as docs/api.md describes it: what each command may do to it, and what that moves.
import { covers, type Rule } from './evidence.js';
import { type Amend, type CartLine, type Command, type Deduct, type GiveBack, itemKey, type Ship } from './history.js';
import { sum } from './levels.js';
import type { Line, Movement } from './tables.js';

export type Step = Command | { type: 'expire' };

/** By item, the change to `available` and the change to `held`. */
export type Moves = Map<string, [available: number, held: number]>;

export function addMove(moves: Moves, item: string, available: number, held: number): void {
  const [availableSoFar, heldSoFar] = moves.get(item) ?? [0, 0];
  moves.set(item, [availableSoFar + available, heldSoFar + held]);
}

/** A step that cannot come next. */
export class Breach extends Error {
  constructor(
    readonly rule: Rule,
    message: string,
  ) {
    super(message);
  }
}

const outOf = ({ quantity, returned }: Line): number => quantity - returned;

export class Life {
  state = 'new';
  revision = 1;
  lines: Line[] = [];
  /** What the last step should have moved. */
  readonly moves: Moves = new Map();

  constructor(private readonly sale: Deduct) {}

  /** The locations of added units are taken from `moved`, since they depend on other items. */
  after(step: Step, moved: Movement[]): Life {
    const next = new Life(this.sale);
    Object.assign(next, { state: this.state, revision: this.revision, lines: structuredClone(this.lines) });
    next.take(step, moved);
    return next;
  }

  private take(step: Step, moved: Movement[]): void {
    const { state } = this;
    const states = { deduct: ['new'], confirm: ['held'], expire: ['held'] }[step.type as string];
    if (!(states ?? ['held', 'confirmed']).includes(state)) throw new Breach('chain', `came when it was ${state}`);
    if (step.type === 'deduct') {
      this.state = step.holdSeconds === undefined ? 'confirmed' : 'held';
      this.setCart(step.lines, moved);
    } else if (step.type === 'confirm') {
      this.state = 'confirmed';
      if (!this.sale.shipLater) for (const line of this.lines) this.move(line, 0, -line.held);
    } else if (step.type === 'amend') this.amend(step, moved);
    else if (step.type === 'ship') this.ship(step);
    else if (step.type === 'giveBack') this.giveBack(step);
    else this.release(step.type === 'expire' ? 'expired' : 'cancelled');
  }

  private move(line: Line, available: number, held: number): void {
    addMove(this.moves, itemKey(line), available, held);
    line.held += held;
  }

  private release(state: string): void {
    if (this.lines.some(({ shipped }) => shipped > 0)) throw new Breach('over-shipped', 'came after a shipment');
    for (const line of this.lines) this.move(line, outOf(line), -line.held);
    this.state = state;
  }

  /** The lines that a request's line speaks of, in the order of `from`. */
  private linesOf(asked: CartLine): Line[] {
    const rank = ({ location }: Line): number => this.sale.from?.indexOf(location) ?? 0;
    return this.lines.filter((line) => covers(asked, line)).sort((first, second) => rank(first) - rank(second));
  }

  private amend({ lines, holdSeconds, ifRevision = this.revision }: Amend, moved: Movement[]): void {
    if (ifRevision !== this.revision) throw new Breach('chain', `met revision ${this.revision}`);
    if (holdSeconds !== undefined && this.state !== 'held') throw new Breach('chain', 'extended what was no hold');
    this.revision++;
    if (lines) this.setCart(lines, moved);
  }

  private setCart(cart: CartLine[], moved: Movement[]): void {
    const onShelf = this.state === 'held' || this.sale.shipLater;
    const resize = (line: Line, delta: number): void => {
      line.quantity += delta;
      this.move(line, -delta, onShelf ? delta : 0);
    };
    const dropped = this.lines.filter((line) => !cart.some((asked) => covers(asked, line)));
    for (const asked of [...cart, ...dropped.map((line) => ({ ...line, quantity: 0 }))]) {
      const lines = this.linesOf(asked);
      const growth = asked.quantity - sum(lines.map(({ quantity }) => quantity));
      if (growth <= 0) {
        const room = (line: Line): number => (this.sale.shipLater ? line.held : outOf(line));
        const left = spread(-growth, lines.reverse(), room, (line, part) => resize(line, -part));
        if (left > 0)
          throw new Breach('over-returned', `cut ${left} of ${asked.sku} that had been shipped or returned`);
        continue;
      }
      const taken = moved.filter((movement) => covers(asked, movement) && movement.availableDelta < 0);
      const got = -sum(taken.map(({ availableDelta }) => availableDelta));
      if (got !== growth) throw new Breach('partial', `took ${got} of ${asked.sku}, not ${growth}`);
      for (const { sku, location, availableDelta } of taken) {
        const fresh = { sku, location, quantity: 0, returned: 0, held: 0, shipped: 0 };
        const line = lines.find((one) => one.location === location) ?? fresh;
        if (line === fresh) this.lines.push(line);
        resize(line, -availableDelta);
      }
    }
    this.lines = this.lines.filter(({ quantity }) => quantity > 0);
  }

  private ship({ lines }: Ship): void {
    if (this.state !== 'confirmed') throw new Breach('over-shipped', 'came before the confirm');
    if (this.lines.every(({ held }) => held === 0)) throw new Breach('over-shipped', 'came when nothing was held');
    const send = (line: Line, part: number): void => {
      line.shipped += part;
      this.move(line, 0, -part);
    };
    for (const asked of lines ?? this.lines.map((line) => ({ ...line, quantity: line.held }))) {
      const left = spread(asked.quantity, this.linesOf(asked), ({ held }) => held, send);
      if (left > 0) throw new Breach('over-shipped', `shipped ${left} more of ${asked.sku} than were held`);
    }
  }

  /** The units that had left the shelf come back first, and only those go `to` another location. */
  private giveBack({ lines, restock, to }: GiveBack): void {
    const arrive = (line: Line, part: number): void => {
      line.returned += part;
      addMove(this.moves, itemKey({ sku: line.sku, location: to ?? line.location }), restock ? part : 0, 0);
    };
    const letGo = (line: Line, part: number): void => {
      line.returned += part;
      this.move(line, restock ? part : 0, -part);
    };
    for (const asked of lines) {
      const sources = this.linesOf(asked).reverse();
      const notGone = spread(asked.quantity, sources, (line) => outOf(line) - line.held, arrive);
      const left = spread(notGone, sources, ({ held }) => held, letGo);
      if (left > 0) throw new Breach('over-returned', `returned ${left} more of ${asked.sku} than were out`);
    }
  }
}

/** Hands each line in turn as much as it has room for, and gives what is left. */
function spread(
  quantity: number,
  lines: Line[],
  room: (line: Line) => number,
  give: (line: Line, part: number) => void,
): number {
  let left = quantity;
  for (const line of lines) {
    const part = Math.min(left, room(line));
    give(line, part);
    left -= part;
  }
  return left;
}
