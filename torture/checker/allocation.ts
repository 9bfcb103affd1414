// The ledger tells what a command met at the items that it moved. Of those that it passed over, only a span of levels
// is known. So a choice of locations stands if some such levels explain it.
import { covers, type Evidence, isOpen } from './evidence.js';
import { type Deduct, itemKey, type Level } from './history.js';
import { sum, takeableOf } from './levels.js';
import type { Movement } from './tables.js';
import type { Timeline } from './timeline.js';

/** What a location can give, without a backorder and with one. */
type Supply = [there: number, inAll: number];

/** One open SKU. The lists go by location, in the order of `from`. */
interface Need {
  quantity: number;
  taken: number[];
  /** Each set of supplies that the command can have met. */
  worlds: Supply[][];
}

export function checkAllocations(evidence: Evidence, timelines: Map<string, Timeline>): void {
  for (const [key, movements] of evidence.movements) {
    const sale = evidence.saleOf(movements[0]?.deductionId ?? '');
    const command = sale?.from && evidence.asked(key);
    if (!sale || !command || (command.type !== 'deduct' && command.type !== 'amend')) continue;
    const { from, split = 'allow' } = command.type === 'deduct' ? sale : sourcingOfGrowth(evidence, sale);
    const needs = (command.lines ?? []).filter(isOpen).map((line): Need => {
      const taking = movements.filter((movement) => covers(line, movement) && movement.availableDelta < 0);
      const quantity = -sum(taking.map(({ availableDelta }) => availableDelta));
      const need: Need = { quantity, taken: [], worlds: [[]] };
      for (const location of from ?? []) {
        const movement = taking.find((one) => one.location === location);
        const timeline = timelines.get(itemKey({ sku: line.sku, location }));
        const levels = movement ? [before(movement)] : (timeline?.during(evidence.spanOf(key)) ?? []);
        const supplies = suppliesOf(levels, quantity, sale.shipLater ?? false);
        need.worlds = need.worlds.flatMap((world) => supplies.map((supply) => [...world, supply]));
        need.taken.push(-(movement?.availableDelta ?? 0));
      }
      return need;
    });
    if (isExplained(needs, from?.length ?? 0, split)) continue;
    const told = needs.map(({ taken, worlds }) => `${taken} where there were ${JSON.stringify(worlds.slice(0, 3))}`);
    evidence.report('misallocated', `${key} (${split} from ${from}) took ${told.join('; ')}`);
  }
}

const before = (movement: Movement): Level => ({
  ...movement,
  available: movement.available - movement.availableDelta,
});

/** Growth follows the list, or stays at the location that `never` chose. */
function sourcingOfGrowth(evidence: Evidence, { id, lines, from, split }: Deduct): Pick<Deduct, 'from' | 'split'> {
  if (split !== 'never') return { from, split: 'allow' };
  const first = evidence.movements.get(`deduct ${id}`) ?? [];
  const chosen = first.find((movement) => lines.some((line) => isOpen(line) && covers(line, movement)));
  return { from: [chosen?.location ?? ''], split: 'allow' };
}

/** Levels differ only as far as they matter to this quantity. */
function suppliesOf(levels: Level[], quantity: number, shipLater: boolean): Supply[] {
  const supplies = levels.map((level): Supply => {
    return [Math.min(quantity, takeableOf(level, false)), Math.min(quantity, takeableOf(level, shipLater))];
  });
  return [...new Map(supplies.map((supply) => [String(supply), supply])).values()];
}

/** What is there at each location in order, and then backorders in the same order. */
function fill(quantity: number, world: Supply[]): number[] {
  let missing = quantity;
  const take = (most: number): number => {
    const part = Math.min(missing, most);
    missing -= part;
    return part;
  };
  const firsts = world.map(([there]) => take(there));
  return world.map(([there, inAll], index) => (firsts[index] as number) + take(inAll - there));
}

/** The SKUs bear on one another only through which locations could serve each of them whole. */
function isExplained(needs: Need[], locations: number, split: Deduct['split']): boolean {
  if (needs.some(({ quantity, taken }) => sum(taken) !== quantity)) return false;
  const isFilled = ({ quantity, taken }: Need, world: Supply[]): boolean => `${fill(quantity, world)}` === `${taken}`;
  if (split === 'allow') return needs.every((need) => need.worlds.some((world) => isFilled(need, world)));
  let outcomes = [{ filled: true, serves: Array<boolean>(locations * 2).fill(true) }];
  for (const need of needs) {
    const joined = need.worlds.flatMap((world) => {
      const supplies = [...world.map(([there]) => there), ...world.map(([, inAll]) => inAll)];
      return outcomes.map(({ filled, serves }) => ({
        filled: filled && isFilled(need, world),
        serves: supplies.map((supply, index) => supply === need.quantity && serves[index] === true),
      }));
    });
    outcomes = [...new Map(joined.map((outcome) => [JSON.stringify(outcome), outcome])).values()];
  }
  return outcomes.some(({ filled, serves }) => {
    const first = serves.slice(0, split === 'never' ? undefined : locations).indexOf(true);
    if (first < 0) return split === 'avoid' && filled;
    return needs.every(({ quantity, taken }) => taken[first % locations] === quantity);
  });
}
