// Two commands on one deduction may touch no item in common, and then no ledger says which came first. So this searches
// for an order, true to every ledger, in which they give exactly the stored movements and the stored deduction.
import { type Evidence, groupBy, type Rule } from './evidence.js';
import { itemKey } from './history.js';
import { addMove, Breach, Life, type Moves, type Step } from './life.js';
import type { Deduction, Movement } from './tables.js';

interface Happening {
  key: string;
  step: Step;
  moved: Movement[];
  /** A confirm of a hold that has no units left may leave no trace. */
  optional: boolean;
}

export function checkDeductions(evidence: Evidence): void {
  const { deductions, recorded } = evidence.tables;
  const steps = [...recorded].filter((key) => /^(giveBack|amend|ship) /.test(key));
  const stepsById = groupBy(steps, (key) => key.split(' ')[1] as string);
  for (const [id, movements] of evidence.byDeduction) {
    for (const { item, command } of id === '' ? [] : movements) {
      const hasRecord = /^(giveBack|amend|ship) /.test(command) ? recorded.has(command) : deductions.has(id);
      if (!hasRecord) evidence.report('partial', `${item}: ${command} has a movement and no record`);
    }
  }
  for (const deduction of deductions.values()) {
    const { id, lines } = deduction;
    const movements = evidence.byDeduction.get(id) ?? [];
    const sale = evidence.saleOf(id);
    if (!sale) {
      // Only a cancel that came first leaves a deduction with nothing in it.
      if (lines.length + movements.length > 0) evidence.report('partial', `${id} moved what no try of it asked for`);
      continue;
    }
    const search = new Search(deduction, happeningsOf(evidence, deduction, stepsById.get(id) ?? []));
    if (search.succeeds(new Life(sale), [])) continue;
    for (const [rule, detail] of search.obstacles) evidence.report(rule, detail);
  }
}

function happeningsOf(evidence: Evidence, { id, state, isHold }: Deduction, steps: string[]): Happening[] {
  const keys = new Set([...(evidence.byDeduction.get(id) ?? []).map(({ command }) => command), ...steps]);
  if (state === 'cancelled') keys.add(`cancel ${id}`);
  if (state === 'expired') keys.add(`expire ${id}`);
  const traceless = isHold && !keys.has(`confirm ${id}`) && evidence.causesOf(`confirm ${id}`).length > 0;
  return [...keys, ...(traceless ? [`confirm ${id}`] : [])].flatMap((key): Happening[] => {
    const step: Step | undefined = key.startsWith('expire ') ? { type: 'expire' } : evidence.asked(key);
    return step ? [{ key, step, moved: evidence.movements.get(key) ?? [], optional: !keys.has(key) }] : [];
  });
}

function summaryOf({ state, revision, lines }: Pick<Life, 'state' | 'revision' | 'lines'>): string {
  const parts = lines.map(
    (line) => `${line.quantity} ${itemKey(line)} (${line.held} held, ${line.shipped} shipped, ${line.returned} back)`,
  );
  return `${state} at revision ${revision} with ${parts.sort().join(', ')}`;
}

function compare(due: Moves, moved: Movement[]): void {
  const made: Moves = new Map();
  for (const { item, availableDelta, heldDelta } of moved) addMove(made, item, availableDelta, heldDelta);
  for (const item of new Set([...due.keys(), ...made.keys()])) {
    const [should, did] = [due, made].map((moves) => String(moves.get(item) ?? [0, 0]));
    if (should !== did)
      throw new Breach(made.has(item) ? 'chain' : 'partial', `moved ${item} by ${did}, not ${should}`);
  }
}

const precedes = (first: Happening, second: Happening): boolean =>
  first.moved.some((one) => second.moved.some(({ item, version }) => item === one.item && version > one.version));

class Search {
  /** What stopped the orders that got furthest. */
  readonly obstacles = new Map<Rule, string>();
  private depthMax = 0;
  private readonly tried = new Set<string>();

  constructor(
    private readonly stored: Deduction,
    private readonly happenings: Happening[],
  ) {}

  succeeds(life: Life, done: Happening[]): boolean {
    const left = this.happenings.filter((happening) => !done.includes(happening));
    const position = `${left.map(({ key }) => key)} ${summaryOf(life)}`;
    if (this.tried.has(position)) return false;
    this.tried.add(position);
    if (left.every(({ optional }) => optional)) {
      const [stored, due] = [this.stored, life].map(summaryOf);
      if (stored === due) return true;
      this.note(done, 'partial', `${this.stored.id} is ${stored}, and its commands leave it ${due}`);
    }
    const ready = left.filter((next) => !left.some((other) => other !== next && precedes(other, next)));
    if (ready.length === 0 && left.length > 0) this.note(done, 'order', `ledgers disagree on ${position}`);
    return ready.some((next) => {
      try {
        const later = life.after(next.step, next.moved);
        compare(later.moves, next.moved);
        return this.succeeds(later, [...done, next]);
      } catch (error) {
        if (!(error instanceof Breach)) throw error;
        if (!next.optional) this.note(done, error.rule, `${next.key} ${error.message}`);
        return false;
      }
    });
  }

  private note(done: Happening[], rule: Rule, detail: string): void {
    const depth = done.filter(({ optional }) => !optional).length;
    if (depth > this.depthMax) this.obstacles.clear();
    this.depthMax = Math.max(depth, this.depthMax);
    if (depth === this.depthMax) this.obstacles.set(rule, detail);
  }
}
