/** Two records of the same thing should agree: one adds its amounts, and the other subtracts them. */
export interface Tally {
  add(subject: string, what: string, amount: number): void;
}

const BUCKETS = 65_536;
/** Small enough that a product of two remainders is exact. */
const PRIMES = [67_108_859, 67_108_837] as const;

function hash(text: string, seed: number): number {
  let value = seed;
  for (let index = 0; index < text.length; index++) {
    value = Math.imul(value ^ text.charCodeAt(index), 0x5bd1e995);
    value ^= value >>> 15;
  }
  return value >>> 0;
}

const bucketOf = (subjectHash: number): number => subjectHash % BUCKETS;

/** Finds in fixed memory which buckets of subjects disagree, from a checksum that ignores order. */
export class Checksums implements Tally {
  private readonly sums = PRIMES.map(() => new Int32Array(BUCKETS));

  add(subject: string, what: string, amount: number): void {
    if (amount === 0) return;
    const subjectHash = hash(subject, 1);
    const [bucket, weight] = [bucketOf(subjectHash), hash(what, subjectHash)];
    PRIMES.forEach((prime, index) => {
      const sums = this.sums[index] as Int32Array;
      // An amount that is no whole number, in a row edited by hand, must not vanish.
      const remainder = Number.isInteger(amount) ? amount % prime : 1;
      sums[bucket] = ((sums[bucket] as number) + remainder * (1 + (weight % (prime - 1)))) % prime;
    });
  }

  unbalanced(): number[] {
    return Array.from({ length: BUCKETS }, (_, bucket) => bucket).filter((bucket) =>
      this.sums.some((sums) => sums[bucket] !== 0),
    );
  }
}

/** Keeps exact sums for a few buckets, to name what disagrees in them. */
export class Differences implements Tally {
  private readonly sums = new Map<string, number>();

  constructor(private readonly buckets: Set<number>) {}

  add(subject: string, what: string, amount: number): void {
    if (amount === 0 || !this.buckets.has(bucketOf(hash(subject, 1)))) return;
    const key = `${subject}: ${what}`;
    const sum = (this.sums.get(key) ?? 0) + amount;
    if (sum === 0) this.sums.delete(key);
    else this.sums.set(key, sum);
  }

  problems(): string[] {
    return [...this.sums].map(([key, sum]) => `${key} is off by ${Math.abs(sum)}`);
  }
}
