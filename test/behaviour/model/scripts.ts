import fc from 'fast-check';
import { balance, isLive, nameOf, type Order, revisionOf, split, type World } from './world.js';

// Few names and small numbers, so that commands keep meeting each other.
export const ITEMS = ['a@', 'a@north', 'b@', 'b@north', 'A@', 'a@south', 'b@south', 'A@north', 'A@south'];
const LOCATIONS = ['', 'north', 'south'];
/** The last three come to exist only by a return to their location. */
const item = fc.constantFrom(...ITEMS.slice(0, 6));
const seldom = fc.constantFrom(undefined, undefined, undefined, true);
const pick = fc.nat(1000);
const maybe = <Value>(value: fc.Arbitrary<Value>, freq = 2) => fc.option(value, { nil: undefined, freq });
const linesOf = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.array(
    fc.tuple(item, fc.record(fields)).map(([name, line]) => ({ ...split(name), ...line })),
    { minLength: 1, maxLength: 3 },
  );

/** A draft becomes a command only when it is sent, so that it can aim at an order or a version that exists then. */
type Draft = any;

/** Whether a line leaves its location out, where its deduction has `from`. */
const open = fc.constantFrom(true, true, true, false);

const deduct = fc.record({
  type: fc.constant('deduct'),
  id: fc.nat(24).map((n) => `o${n}`),
  lines: linesOf({ quantity: fc.integer({ min: 1, max: 4 }), open }),
  from: maybe(fc.shuffledSubarray(LOCATIONS, { minLength: 1 }), 3),
  split: maybe(fc.constantFrom('allow', 'avoid', 'never'), 4),
  shipLater: maybe(fc.constant(true)),
  metadata: maybe(fc.record({ note: fc.constantFrom('x', 'y') })),
  owner: maybe(fc.constantFrom('p', 'P'), 3),
  limit: maybe(fc.nat(6)),
  holdSeconds: fc.constantFrom(undefined, undefined, 3600),
});
const changeId = fc.nat(15).map((n) => `c${n}`);
const adjust = fc.record({
  type: fc.constant('adjust'),
  id: changeId,
  lines: linesOf({ delta: fc.integer({ min: -6, max: 9 }) }),
  allowShort: seldom,
});
const count = fc.record({
  type: fc.constant('count'),
  id: changeId,
  lines: linesOf({
    onHand: fc.nat(12),
    guard: maybe(fc.constantFrom('ifVersion', 'asOfVersion'), 4),
    back: fc.constantFrom(0, 0, 0, 1, 2, 4, -1),
  }),
  allowShort: seldom,
});
const settings = { floor: maybe(fc.integer({ min: -6, max: 3 }), 4), lowAt: maybe(fc.option(fc.nat(3))) };
const configure = fc.record({ type: fc.constant('configure'), id: changeId, lines: linesOf(settings) });
const amend = fc.record({
  type: fc.constant('amend'),
  pick,
  id: fc.nat(5).map((n) => `r${n}`),
  lines: maybe(linesOf({ quantity: fc.integer({ min: 1, max: 5 }), open }), 8),
  stray: seldom,
  limit: maybe(fc.nat(8)),
  holdSeconds: seldom.map((yes) => yes && 7200),
  back: fc.constantFrom(undefined, undefined, 0, 0, 1),
});
const ship = fc.record({
  type: fc.constant('ship'),
  pick,
  id: fc.constantFrom('r0', 'r1', 'r2'),
  lines: maybe(linesOf({ quantity: fc.constantFrom(1, 1, 2), open }), 4),
  stray: seldom,
});
const confirm = fc.record({ type: fc.constant('confirm'), pick });
const cancel = fc.record({ type: fc.constant('cancel'), pick, ifHeld: maybe(fc.boolean()) });
const giveBack = fc.record({
  type: fc.constant('giveBack'),
  pick,
  id: fc.constantFrom('r0', 'r1', 'r2'),
  lines: linesOf({ quantity: fc.constantFrom(1, 1, 2), open }),
  stray: seldom,
  to: maybe(fc.constantFrom(...LOCATIONS)),
  restock: maybe(fc.boolean()),
});
const repeat = fc.record({ type: fc.constant('repeat'), pick });
const onOrders = [confirm, cancel, amend, amend, amend, ship, ship, giveBack, giveBack];
const draft = fc.oneof(deduct, deduct, deduct, deduct, adjust, count, configure, ...onOrders, repeat);

export interface Step {
  how: 'one by one' | 'batch' | 'at once' | 'lapse';
  drafts: Draft[];
}

const drafts = (maxLength: number) => fc.array(draft, { minLength: 1, maxLength, size: 'max' });
const step = (how: Step['how'], of: fc.Arbitrary<Draft[]>) => of.map((list): Step => ({ how, drafts: list }));
// Only a run of plain sales of one item reaches the fast paths, and mixed drafts seldom make one.
const sales = fc.tuple(item, fc.array(fc.nat(999), { minLength: 4, maxLength: 5 }));
const rush = step(
  'one by one',
  sales.map(([name, ids]) =>
    ids.map((n) => ({ type: 'deduct', id: `s${n}`, lines: [{ ...split(name), quantity: 1 }] })),
  ),
);
// Mixed drafts seldom take one order far, so this does: beside a rival's hold, over several locations, into backorders.
const life = fc
  .record({
    id: fc.nat(999).map((n) => `order${n}`),
    from: fc.shuffledSubarray(LOCATIONS, { minLength: 2 }),
    split: fc.constantFrom('allow', 'allow', 'avoid', 'never'),
    levels: fc.array(fc.nat(3), { minLength: 3, maxLength: 3 }),
    quantity: fc.integer({ min: 3, max: 8 }),
    moves: fc.array(fc.tuple(fc.constantFrom('amend', 'ship', 'giveBack'), fc.integer({ min: 1, max: 6 })), {
      minLength: 4,
      maxLength: 7,
    }),
  })
  .map(({ id, levels, quantity, moves, ...sourcing }): Draft[] => [
    { type: 'shelve', id, levels },
    { type: 'configure', id, lines: LOCATIONS.map((location) => ({ sku: 'a', location, floor: -3 })) },
    {
      type: 'deduct',
      id: `${id}-rival`,
      lines: [{ sku: 'a', location: sourcing.from[0], quantity: 1 }],
      holdSeconds: 3600,
    },
    { type: 'deduct', id, lines: [{ sku: 'a', quantity, open: true }], shipLater: true, ...sourcing },
    ...moves.map(([type, size], n) => ({
      type: 'as is',
      command: {
        type,
        id: `m${n}`,
        deductionId: id,
        lines: [{ sku: 'a', quantity: type === 'amend' ? size + 1 : Math.ceil(size / 2) }],
      },
    })),
  ]);
const lives = fc.oneof(step('one by one', life), step('batch', life));
const steps = fc.array(
  fc.oneof(step('one by one', drafts(3)), step('batch', drafts(8)), step('at once', drafts(4)), rush, lives),
  {
    minLength: 4,
    maxLength: 12,
    size: 'max',
  },
);
const level = fc.record({ delta: fc.nat(12), floor: fc.constantFrom(0, 0, 2, -5) });
const opening = fc.array(level, { minLength: 4, maxLength: 6 }).map((levels): Step => {
  const lines = (field: 'delta' | 'floor') =>
    levels.map((one, index) => ({ ...split(ITEMS[index]), [field]: one[field] }));
  const drafts = [
    { type: 'adjust', id: 'opening', lines: lines('delta') },
    { type: 'configure', id: 'opening', lines: lines('floor') },
  ];
  return { how: 'one by one', drafts };
});
const lapse = step(
  'lapse',
  deduct.map((order) => [{ ...order, id: 'lapsing', holdSeconds: 1 }]),
);

export const script = fc.tuple(opening, steps).map((parts) => parts.flat());
export const scriptWithExpiry = fc.tuple(opening, steps, lapse, steps).map((parts) => parts.flat());

/** Most commands aim at an order that they can act on. Some aim at any, or at one that may not exist. */
function targetOf({ type, pick }: Draft, world: World): string {
  const ids = Object.keys(world.orders);
  const suits = ({ state, shipLater }: Order) => (type === 'confirm' ? state === 'held' : type !== 'ship' || shipLater);
  const likely = ids.filter((id) => id.startsWith('o') && isLive(world.orders[id]) && suits(world.orders[id]));
  const choice = pick % 5 > 0 && likely.length > 0 ? likely : [...ids, `o${pick % 25}`];
  return choice[Math.floor(pick / 5) % choice.length];
}

const placed = (lines: any[], from: unknown) =>
  lines.map(({ open, location, ...line }) => (open && from ? line : { ...line, location }));
const limited = (lines: any[], owner: unknown, ownerLimit: unknown) =>
  lines.map((line) => (owner && line.sku === 'a' ? { ...line, ownerLimit } : line));
const eachItemOnce = (lines: any[]): any[] => [...new Map(lines.map((line) => [nameOf(line), line])).values()];

/** A return, a shipment or an amendment, whose lines name what the order has unless the draft strays. */
function partOf({ pick, stray, limit, back, ...command }: Draft, world: World): any {
  const deductionId = targetOf({ ...command, pick }, world);
  const order = world.orders[deductionId];
  const own = stray ? [] : (order?.lines ?? []);
  const aimed = command.lines?.map((line: any, n: number) =>
    own.length > 0 ? { ...line, ...split(own[n % own.length].item) } : line,
  );
  const lines = aimed && placed(aimed, order?.from);
  if (command.type === 'giveBack')
    return { ...command, deductionId, lines, to: command.restock === false ? undefined : command.to };
  if (command.type === 'ship') return { ...command, deductionId, lines };
  const ifRevision = back === undefined || !order ? undefined : revisionOf(order) + back;
  const change = lines ? { lines: limited(lines, order?.owner, limit) } : { holdSeconds: 7200 };
  return { ...command, deductionId, ifRevision, ...change };
}

export function commandOf(draft: Draft, world: World, sent: readonly any[]): any {
  const { pick = 0, limit, ...command } = draft;
  switch (command.type) {
    case 'repeat': {
      const earlier = sent[pick % sent.length];
      // A short hold that was refused could be taken now, and would expire at a moment that the script does not know.
      if (earlier.id === 'lapsing' && !world.orders.lapsing) return sent[0];
      return earlier.lines ? { ...earlier, lines: earlier.lines.toReversed() } : earlier;
    }
    case 'deduct': {
      const lines = limited(placed(command.lines, command.from), command.owner, limit);
      return { ...command, lines, split: command.from && command.split };
    }
    case 'count': {
      const lines = eachItemOnce(command.lines).map(({ guard, back, ...line }) =>
        guard ? { ...line, [guard]: Math.max(0, (world.ledgers[nameOf(line)]?.length ?? 0) - back) } : line,
      );
      return { ...command, lines };
    }
    case 'configure':
      return { ...command, lines: eachItemOnce(command.lines) };
    case 'shelve': {
      const lines = LOCATIONS.map((location, n) => {
        const delta = command.levels[n] - balance(world, `a@${location}`).available;
        return { sku: 'a', location, delta };
      });
      return { type: 'adjust', id: command.id, lines };
    }
    case 'as is':
      return command.command;
    case 'adjust':
      return command;
    case 'confirm':
    case 'cancel':
      return { ...command, id: targetOf(draft, world) };
    default:
      return partOf(draft, world);
  }
}
