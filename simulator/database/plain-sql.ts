// The few statements that the store writes itself: a SELECT or an UPDATE of one table, with plain conditions.
import type { Result, Row } from '../../dist/db/connection.js';
import type { Value } from '../../dist/db/sql.js';
import type { Transaction, Work } from './storage.js';

type Term = (row: Row, values: Value[]) => number | string | null;
type Test = (row: Row, values: Value[]) => boolean;
type Assignment = [column: string, term: Term];
export type Query = (transaction: Transaction, values: Value[]) => Work<Result>;

const COMPARISONS: Record<string, (left: number | string, right: number | string) => boolean> = {
  '=': (left, right) => left === right,
  '<>': (left, right) => left !== right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
};

function assigned(row: Row, assignments: Assignment[], values: Value[]): Row {
  return { ...row, ...Object.fromEntries(assignments.map(([column, term]) => [column, term(row, values)])) };
}

class Parser {
  private readonly words: string[];
  /** The first value is the server's clock. */
  private values = 1;

  constructor(private readonly text: string) {
    this.words = text.match(/\w+|[<>=]+|\S/g) ?? [];
  }

  statement(): Query {
    const query = this.accept('UPDATE') ? this.update() : this.select();
    if (this.words.length > 0) throw this.unknown();
    return query;
  }

  private select(): Query {
    this.expect('SELECT');
    // Whole rows are given, whichever columns are named, along with those that are worked out.
    const computed = this.accept('*') ? [] : this.list(() => this.column()).flat();
    this.expect('FROM');
    const table = this.name();
    const test = this.accept('WHERE') ? this.either() : () => true;
    const order = this.accept('ORDER') && this.expect('BY') ? this.list(() => this.name()) : [];
    const sign = this.accept('DESC') ? -1 : 1;
    const limit = this.accept('LIMIT') ? Number(this.name()) : Infinity;
    const compare = (first: Row, second: Row): number => {
      const column = order.find((name) => first[name] !== second[name]);
      return column === undefined ? 0 : (first[column] as number) < (second[column] as number) ? -sign : sign;
    };
    // biome-ignore lint/correctness/useYield: A read that takes no locks never waits.
    return function* (transaction, values) {
      const rows: Row[] = [];
      for (const row of transaction.scan(table).values()) {
        if (!test(row, values)) continue;
        rows.push(computed.length > 0 ? assigned(row, computed, values) : row);
      }
      return { rows: rows.sort(compare).slice(0, limit), matched: 0 };
    };
  }

  private column(): Assignment[] {
    const term = this.term();
    return this.accept('AS') ? [[this.name(), term]] : [];
  }

  private update(): Query {
    const table = this.name();
    this.expect('SET');
    const assignments = this.list((): Assignment => [this.name(), this.expect('=') && this.term()]);
    const test = this.expect('WHERE') && this.either();
    return function* (transaction, values) {
      let matched = 0;
      for (const [key] of [...transaction.scan(table)].filter(([, row]) => test(row, values))) {
        const taken = transaction.tryLock(table, key);
        if (taken) yield taken;
        // At READ COMMITTED the condition is tested again on the row that the other transaction left.
        const row = transaction.read(table, key);
        if (!row || !test(row, values)) continue;
        transaction.write(table, key, assigned(row, assignments, values));
        matched++;
      }
      return { rows: [], matched };
    };
  }

  private either(): Test {
    const ways = this.list(() => this.list(() => this.condition(), 'AND'), 'OR');
    return (row, values) => ways.some((tests) => tests.every((test) => test(row, values)));
  }

  private condition(): Test {
    if (this.accept('(')) {
      const inner = this.either();
      return this.expect(')') && inner;
    }
    const left = this.term();
    if (this.accept('IS')) {
      const wanted = !this.accept('NOT');
      return this.expect('NULL') && ((row, values) => (left(row, values) === null) === wanted);
    }
    if (this.accept('IN') && this.expect('(')) {
      const tests = this.list(() => this.comparison(left, '='));
      return this.expect(')') && ((row, values) => tests.some((test) => test(row, values)));
    }
    if (!this.accept('BETWEEN')) return this.comparison(left, this.words.shift() ?? '');
    const [low, high] = [this.comparison(left, '>='), this.expect('AND') && this.comparison(left, '<=')];
    return (row, values) => low(row, values) && high(row, values);
  }

  private comparison(left: Term, operator: string): Test {
    const [holds, right] = [COMPARISONS[operator], this.term()];
    if (!holds) throw this.unknown();
    return (row, values) => {
      const first = left(row, values);
      const second = right(row, values);
      return first !== null && second !== null && holds(first, second);
    };
  }

  private term(): Term {
    const left = this.operand();
    const sign = this.accept('+') ? 1 : this.accept('-') ? -1 : 0;
    if (sign === 0) return left;
    const right = this.operand();
    return (row, values) => Number(left(row, values)) + sign * Number(right(row, values));
  }

  private operand(): Term {
    if (this.accept('CLOCK')) return (_row, values) => values[0] as number;
    if (this.accept('?')) {
      const at = this.values++;
      return (_row, values) => values[at] as number;
    }
    const word = this.name();
    return /^\d/.test(word) ? () => Number(word) : (row) => row[word] as number;
  }

  private list<Entry>(entry: () => Entry, separator = ','): Entry[] {
    const entries = [entry()];
    while (this.accept(separator)) entries.push(entry());
    return entries;
  }

  private name(): string {
    const word = this.words.shift() ?? '';
    if (!/^[a-z_\d]+$/.test(word)) throw this.unknown();
    return word;
  }

  private accept(word: string): boolean {
    return this.words[0] === word && this.words.shift() === word;
  }

  private expect(word: string): true {
    if (!this.accept(word)) throw this.unknown();
    return true;
  }

  private unknown(): Error {
    return new Error(`Teach simulator/database/plain-sql.ts this statement: ${this.text}`);
  }
}

const parsed = new Map<string, Query>();

/** The text has a `?` for each value. */
export function queryOf(text: string): Query {
  const query = parsed.get(text) ?? new Parser(text).statement();
  parsed.set(text, query);
  return query;
}
