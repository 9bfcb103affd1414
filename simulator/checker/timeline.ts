// Every state that the stock has been in, by the model. A step is one command that did something, or a restore.
import {
  type Answer,
  type Command,
  type Entry,
  model,
  type Order,
  orderIdOf,
  type Settings,
  type View,
} from './model.js';

/** One version of an item. */
export interface Level {
  version: number;
  available: number;
  held: number;
  numbered: number;
  entry: Entry;
  before: Level | undefined;
  settings: Settings;
}

export interface OrderState {
  order: Order;
  expiresMs: number;
}

export type Levels = ReadonlyMap<string, Level>;

const NO_SETTINGS: Settings = { floor: 0, lowAt: null };

/** Values by key, as of any step. */
class Versions<Value> {
  readonly all = new Map<string, { step: number; value: Value | undefined }[]>();

  at(key: string, step: number): Value | undefined {
    return this.all.get(key)?.findLast((version) => version.step <= step)?.value;
  }

  set(key: string, step: number, value: Value | undefined): void {
    if (!this.all.get(key)?.push({ step, value })) this.all.set(key, [{ step, value }]);
  }

  revert(to: number, step: number): void {
    for (const key of this.all.keys())
      if (this.at(key, to) !== this.at(key, step)) this.set(key, step, this.at(key, to));
  }
}

export class Timeline {
  private readonly levels: Levels[] = [new Map()];
  private readonly orders = new Versions<OrderState>();
  private readonly changes = new Versions<string>();
  /** The orders that have ever been holds, and under each owner's name the orders that have been that owner's. */
  private readonly holds = new Set<string>();
  private readonly owned = new Map<string, Set<string>>();

  get step(): number {
    return this.levels.length - 1;
  }

  levelsAt(step = this.step): Levels {
    return this.levels[step] as Levels;
  }

  orderAt(id: string, step = this.step): OrderState | undefined {
    return this.orders.at(id, step);
  }

  holdsIn(state: string): string[] {
    return [...this.holds].filter((id) => this.orderAt(id)?.order.state === state);
  }

  /** What the command would have been told at a step. */
  ask(command: Command, step: number): Answer {
    return model.apply(this.viewFor(command, step), command);
  }

  /**
   * What a deduction would have been told at a step, but for a cancel that overtook it after `fromStep`. Such a cancel
   * locks no item, so it can commit while the batch that refuses the deduction is still open. Undefined if none did.
   */
  askBeforeCancel(command: Command, step: number, fromStep: number): Answer | undefined {
    const isOvertaken = !this.orderAt(command.id, fromStep) && this.orderAt(command.id, step)?.order.lines.length === 0;
    if (command.type !== 'deduct' || !isOvertaken) return undefined;
    const view = this.viewFor(command, step);
    delete view.orders[command.id];
    return model.apply(view, command);
  }

  run(command: Command, nowMs: number): Answer {
    const view = this.viewFor(command, this.step);
    const answer = model.apply(view, command);
    this.record(view, command, command.holdSeconds && nowMs + command.holdSeconds * 1000);
    return answer;
  }

  expire(id: string): void {
    const command: Command = { type: 'cancel', id };
    const view = this.viewFor(command, this.step);
    model.expire(view, id);
    this.record(view, command, undefined);
  }

  restore(step: number): void {
    this.levels.push(this.levelsAt(step));
    this.orders.revert(step, this.step);
    this.changes.revert(step, this.step);
  }

  /** The model sums whole ledgers and walks all orders, so it is given only what this command can depend on. */
  private viewFor(command: Command, step: number): View {
    const view: View = { ledgers: {}, settings: {}, orders: {}, changes: {} };
    for (const [item, level] of this.levelsAt(step)) {
      const { available, held, numbered } = level;
      view.settings[item] = level.settings;
      view.ledgers[item] =
        command.type === 'count' ? ledgerOf(level) : [{ kind: '', ref: '', available, held, numbered }];
    }
    const id = orderIdOf(command);
    if (id === undefined) {
      view.changes[changeKey(command)] = this.changes.at(changeKey(command), step);
      return view;
    }
    const own = this.orderAt(id, step)?.order;
    const takes = command.type === 'deduct' || command.type === 'amend';
    const leaves = command.type === 'ship' || command.restock === false;
    const others = takes ? this.owned.get(command.owner ?? own?.owner ?? '') : leaves ? this.holds : undefined;
    for (const other of others ?? []) {
      const order = this.orderAt(other, step)?.order;
      if (order?.state === 'held' || (takes && order?.state === 'confirmed')) view.orders[other] = order;
    }
    if (own) view.orders[id] = copyOf(own);
    return view;
  }

  private record(view: View, command: Command, expiresMs: number | undefined): void {
    const levels = new Map(this.levelsAt());
    for (const item in view.ledgers) {
      let level = levels.get(item);
      const [ledger, settings] = [view.ledgers[item] as Entry[], view.settings[item] ?? NO_SETTINGS];
      for (let at = command.type === 'count' ? (level?.version ?? 0) : level ? 1 : 0; at < ledger.length; at++) {
        const entry = ledger[at] as Entry;
        level = {
          version: (level?.version ?? 0) + 1,
          available: (level?.available ?? 0) + entry.available,
          held: (level?.held ?? 0) + entry.held,
          numbered: (level?.numbered ?? 0) + (entry.numbered ?? 0),
          entry,
          before: level,
          settings,
        };
        levels.set(item, level);
      }
    }
    this.levels.push(levels);
    const id = orderIdOf(command);
    const order = id === undefined ? undefined : view.orders[id];
    if (id === undefined) this.changes.set(changeKey(command), this.step, view.changes[changeKey(command)]);
    else if (order) {
      this.orders.set(id, this.step, { order, expiresMs: expiresMs ?? this.orderAt(id)?.expiresMs ?? Infinity });
      if (order.state === 'held') this.holds.add(id);
      if (order.owner) this.owned.set(order.owner, (this.owned.get(order.owner) ?? new Set<string>()).add(id));
    }
  }
}

const changeKey = ({ type, id }: Command): string => `${type} ${id}`;

export function levelAt(latest: Level | undefined, version: number): Level | undefined {
  let level = latest;
  while (level && level.version > version) level = level.before;
  return level;
}

function ledgerOf(latest: Level): Entry[] {
  const entries: Entry[] = [];
  for (let level: Level | undefined = latest; level; level = level.before) entries.push(level.entry);
  return entries.reverse();
}

function copyOf(order: Order): Order {
  const { lines, returns, amendments, shipments } = order;
  return {
    ...order,
    lines: lines.map(({ item, units, numbers }) => ({
      item,
      units: units.map((unit) => ({ ...unit })),
      numbers: [...numbers],
    })),
    returns: { ...returns },
    amendments: { ...amendments },
    shipments: { ...shipments },
  };
}

/** The fields of an item that the model vouches for. */
export function itemOf({ version, available, held, settings }: Level): object {
  return { version, available, held, floor: settings.floor, lowAt: settings.lowAt };
}
