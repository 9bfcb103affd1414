import type { Call } from './call.js';

/**
 * The calls that are not yet answered, oldest first. A `Set` would do, but each table that it outgrows points to the
 * next, which keeps answered calls alive through collections, and a fifth of a rush then goes to copying them.
 */
export class OpenCalls {
  first: Call | undefined;
  private last: Call | undefined;

  add(call: Call): void {
    call.earlier = this.last;
    if (this.last) this.last.later = call;
    else this.first = call;
    this.last = call;
  }

  delete(call: Call): void {
    const { earlier, later } = call;
    if (earlier) earlier.later = later;
    else this.first = later;
    if (later) later.earlier = earlier;
    else this.last = earlier;
    call.earlier = undefined;
    call.later = undefined;
  }
}
