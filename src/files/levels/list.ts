import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ItemName } from '../table/entries.js';

export interface Level extends ItemName {
  line: number;
  quantity: number;
  version: number | undefined;
  former: ItemName | undefined;
}

const FIRST_CAPACITY = 1024;
const UTF8_BYTES_PER_UNIT = 3;

const keyOf = ({ sku, location }: ItemName): string => `${sku}\n${location}`;

function nameOf(key: string): ItemName {
  const split = key.indexOf('\n');
  return { sku: key.slice(0, split), location: key.slice(split + 1) };
}

function grown<Numbers extends Uint32Array | Float64Array>(old: Numbers, larger: Numbers): Numbers {
  larger.set(old);
  return larger;
}

/**
 * A file's rows, kept in a few flat arrays off the heap. A million rows take 40 MB in this form, and ten times
 * as much as objects. A row is known by its index, which is its place in the file.
 */
export class LevelList {
  length = 0;
  quantities = new Float64Array(FIRST_CAPACITY);
  lines = new Uint32Array(FIRST_CAPACITY);
  /** Each version plus one, so that 0 is none. It stays empty for a file without versions. */
  private versions = new Float64Array(0);
  /** Each row's key, a NUL, and its former key if it has one. No name has a control character. */
  private names = Buffer.allocUnsafe(FIRST_CAPACITY);
  private starts = new Uint32Array(FIRST_CAPACITY + 1);
  private byName: Uint32Array = new Uint32Array(0);

  get hasVersions(): boolean {
    return this.versions.length > 0;
  }

  push(level: Level): void {
    const index = this.length++;
    if (index === this.lines.length) {
      this.quantities = grown(this.quantities, new Float64Array(index * 2));
      this.lines = grown(this.lines, new Uint32Array(index * 2));
      this.starts = grown(this.starts, new Uint32Array(index * 2 + 1));
    }
    this.quantities[index] = level.quantity;
    this.lines[index] = level.line;
    if (level.version !== undefined) {
      if (index >= this.versions.length) this.versions = grown(this.versions, new Float64Array(this.lines.length));
      this.versions[index] = level.version + 1;
    }
    const text = `${keyOf(level)}\0${level.former ? keyOf(level.former) : ''}`;
    const start = this.starts[index] as number;
    const end = start + text.length * UTF8_BYTES_PER_UNIT;
    if (end > this.names.length) {
      const larger = Buffer.allocUnsafe(end * 2);
      this.names.copy(larger, 0, 0, start);
      this.names = larger;
    }
    this.starts[index + 1] = start + this.names.write(text, start);
  }

  at(index: number): Level {
    const text = this.names.toString('utf8', this.starts[index], this.starts[index + 1]);
    const end = text.indexOf('\0');
    const { sku, location } = nameOf(text.slice(0, end));
    const version = this.versions[index];
    return {
      line: this.lines[index] as number,
      sku,
      location,
      quantity: this.quantities[index] as number,
      version: version ? version - 1 : undefined,
      former: end + 1 < text.length ? nameOf(text.slice(end + 1)) : undefined,
    };
  }

  /** Orders two rows as the database orders their items. */
  compare(a: number, b: number): number {
    return compareKeys(this.names, this.starts[a] as number, this.names, this.starts[b] as number);
  }

  /** The indexes by item, and those of one item in the file's order. */
  async sort(): Promise<Uint32Array> {
    let from: Uint32Array = Uint32Array.from({ length: this.length }, (_, index) => index);
    let to: Uint32Array = new Uint32Array(this.length);
    // A merge sort can pause between its passes, so a service goes on answering while it sorts an upload.
    for (let width = 1; width < this.length; width *= 2) {
      for (let start = 0; start < this.length; start += 2 * width) this.merge(from, to, start, width);
      [from, to] = [to, from];
      await nextTurn();
    }
    this.byName = from;
    return from;
  }

  /** Whether any row names this item. The list must have been sorted. */
  has(item: ItemName): boolean {
    const key = Buffer.from(`${keyOf(item)}\0`);
    for (let low = 0, high = this.byName.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const order = compareKeys(this.names, this.starts[this.byName[middle] as number] as number, key, 0);
      if (order === 0) return true;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return false;
  }

  private merge(from: Uint32Array, to: Uint32Array, start: number, width: number): void {
    const middle = Math.min(start + width, this.length);
    const end = Math.min(middle + width, this.length);
    for (let left = start, right = middle, at = start; at < end; at++) {
      const takesLeft =
        right === end || (left < middle && this.compare(from[left] as number, from[right] as number) <= 0);
      to[at] = from[takesLeft ? left++ : right++] as number;
    }
  }
}

function compareKeys(a: Buffer, aStart: number, b: Buffer, bStart: number): number {
  for (let offset = 0; ; offset++) {
    const byte = a[aStart + offset] as number;
    const difference = byte - (b[bStart + offset] as number);
    if (difference !== 0 || byte === 0) return difference;
  }
}
