import { deflateRawSync, inflateRawSync } from 'node:zlib';

/** A list kept compressed and off the heap, where a million rows as objects would take hundreds of megabytes. */
export class Packed<Entry> {
  private readonly bytes: Buffer;

  constructor(entries: Entry[]) {
    this.bytes = deflateRawSync(JSON.stringify(entries), { level: 1 });
  }

  unpack(): Entry[] {
    return JSON.parse(inflateRawSync(this.bytes).toString());
  }
}
