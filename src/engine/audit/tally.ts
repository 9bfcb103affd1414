import { type Detail, type Fact, itemName, subjectName } from './facts.js';
import type { Scope } from './scope.js';

/** Two records of the same thing should agree: one adds its amounts, and the other subtracts them. */
export interface Tally {
  add(fact: Fact, subject: string, itemKey: string, detail: Detail, amount: number): void;
}

const BUCKETS = 16_384;
/** Small enough that a product of two remainders is exact. */
const PRIME = 67_108_859;
const SUM_MAX = 2 ** 52;

function mix(seed: number, value: number): number {
  const product = Math.imul(seed ^ value, 0x5bd1e995);
  return product ^ (product >>> 15);
}

function hashText(text: string): number {
  let hash = 1;
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

const hashNumber = (value: number): number => mix(mix(mix(7, value | 0), (value / 2 ** 32) | 0), 7);

/** An amount that stands for a run of unit numbers. Two runs that touch add up to the run that they make together. */
export const runAmount = (first: number, count: number): number =>
  (hashNumber(first + count) >>> 7) - (hashNumber(first) >>> 7);

const bucketOf = (subjectHash: number): number => subjectHash & (BUCKETS - 1);

/** Finds in fixed memory which buckets of subjects disagree, from a checksum that ignores order. */
export class Checksums implements Tally {
  private readonly sums = new Float64Array(BUCKETS);
  // Facts come in runs about one subject and one item, so the last hash of each is kept.
  private subject = '';
  private subjectHash = hashText('');
  private itemKey = '';
  private itemHash = hashText('');

  add({ code }: Fact, subject: string, itemKey: string, detail: Detail, amount: number): void {
    if (amount === 0) return;
    if (subject !== this.subject) {
      this.subjectHash = hashText(subject);
      this.subject = subject;
    }
    if (itemKey !== this.itemKey) {
      this.itemHash = hashText(itemKey);
      this.itemKey = itemKey;
    }
    const detailHash = typeof detail === 'number' ? hashNumber(detail) : hashText(detail);
    const weight = 1 + (mix(mix(mix(mix(code, 0), this.subjectHash), this.itemHash), detailHash) >>> 7);
    // An amount that is no whole number, in a row edited by hand, must not vanish.
    const remainder = !Number.isInteger(amount) ? 1 : Math.abs(amount) < PRIME ? amount : amount % PRIME;
    const bucket = bucketOf(this.subjectHash);
    const sum = (this.sums[bucket] as number) + remainder * weight;
    this.sums[bucket] = Math.abs(sum) < SUM_MAX ? sum : sum % PRIME;
  }

  unbalanced(): number[] {
    return [...this.sums].flatMap((sum, bucket) => (sum % PRIME === 0 ? [] : [bucket]));
  }
}

export interface Difference {
  fact: Fact;
  subject: string;
  itemKey: string;
  detail: Detail;
  amount: number;
}

/** Keeps exact sums for a few buckets, to name what disagrees in them. */
export class Differences implements Tally {
  private readonly sums = new Map<string, Difference>();

  constructor(private readonly buckets: Set<number>) {}

  add(fact: Fact, subject: string, itemKey: string, detail: Detail, amount: number): void {
    if (amount === 0 || !this.buckets.has(bucketOf(hashText(subject)))) return;
    const key = `${fact.code}\n${subject}\n${itemKey}\n${detail}`;
    const difference = this.sums.get(key) ?? { fact, subject, itemKey, detail, amount: 0 };
    difference.amount += amount;
    if (difference.amount === 0) this.sums.delete(key);
    else this.sums.set(key, difference);
  }

  found(): Difference[] {
    return [...this.sums.values()];
  }
}

export function describe({ fact, subject, itemKey, detail, amount }: Difference): string {
  const size = fact.hashed ? '' : ` by ${Math.abs(amount)}`;
  return `${subjectName(fact.of, subject)}: ${fact.say(itemName(itemKey), detail)} is off${size}`;
}

/** Where the tables report: facts go to the tally, and what is wrong in itself is a problem of its subject. */
export interface Findings {
  tally: Tally;
  scope: Scope;
  problem(kind: Fact['of'], subject: string, text: string): void;
  /** A row that no whole command writes. */
  placeholder(role: 'deductions' | 'returns' | 'changes', key: string[]): void;
  /** Something wrong that is no damage, or that no repair can mend. */
  note(problem: string, unreadable?: boolean): void;
}
