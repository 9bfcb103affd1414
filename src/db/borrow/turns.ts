// A caller's framework can send ROLLBACK or COMMIT at any moment, and then lend the connection to somebody else. No
// check can guard against that, because the end can fall between the check and the write. So a command takes the
// connection's turn: until it ends, everybody else's statements wait, and then run in the order in which they came.
import { asideOf } from './aside.js';

type Method = (...args: unknown[]) => unknown;

/** The one method through which a driver's connection takes all its statements. */
export interface Gate {
  readonly method: string;
  /** Gives what the method would have given. `later` takes the real call, to make when its time comes. */
  defer(args: unknown[], later: (call: (method: Method) => void) => void): unknown;
  /** mysql2 replaces the method with one that refuses: as soon as it is asked to end, and when it has closed. */
  isClosed(connection: object): boolean;
}

/** Lets the statements that `send` makes before it returns through to the driver. */
export type Pass = <Sent>(send: () => Sent) => Sent;

const held = new WeakMap<object, Turns>();

/** Runs `work` with the connection to itself, after what has already been asked of the connection. */
export function takeTurn<Outcome>(
  connection: object,
  gate: Gate,
  work: (pass: Pass) => Promise<Outcome>,
): Promise<Outcome> {
  const existing = held.get(connection);
  const turns = existing ?? new Turns(connection, gate);
  return new Promise((resolve, reject) => {
    const start = (): void => {
      work(turns.pass)
        .finally(() => turns.next())
        .then(resolve, reject);
    };
    if (existing) turns.waiting.push({ start });
    else start();
  });
}

class Turns {
  readonly waiting: ({ start(): void } | { call(method: Method): void })[] = [];
  private readonly found: PropertyDescriptor | undefined;
  private readonly original: Method;
  /** What somebody assigned to the method meanwhile. */
  private replacement: Method | undefined;
  private passing = false;

  constructor(
    private readonly connection: object,
    private readonly gate: Gate,
  ) {
    this.found = Object.getOwnPropertyDescriptor(connection, gate.method);
    this.original = Reflect.get(connection, gate.method);
    const deferring: Method = (...args) =>
      held.get(connection) !== this || asideOf(connection)
        ? this.real().apply(connection, args)
        : gate.defer(args, (call) => this.waiting.push({ call }));
    Object.defineProperty(connection, gate.method, {
      configurable: true,
      get: () => (this.passing ? this.real() : (this.replacement ?? deferring)),
      set: (method: Method) => {
        this.replacement = method;
      },
    });
    held.set(connection, this);
  }

  readonly pass: Pass = (send) => {
    this.passing = true;
    try {
      return send();
    } finally {
      this.passing = false;
    }
  };

  /** Sends the statements that waited, up to the next command. With none left, leaves the connection as it was. */
  next(): void {
    const { connection, gate } = this;
    for (let entry = this.waiting.shift(); entry; entry = this.waiting.shift()) {
      if ('start' in entry) return void entry.start();
      try {
        entry.call(this.real().bind(connection));
      } catch (error) {
        // The statement's sender has long returned, so the driver's own way to report a fault is all that is left.
        process.nextTick(() => (connection as NodeJS.EventEmitter).emit('error', error));
      }
    }
    held.delete(connection);
    if (this.found) Object.defineProperty(connection, gate.method, this.found);
    else Reflect.deleteProperty(connection, gate.method);
    if (this.replacement) Reflect.set(connection, gate.method, this.replacement);
  }

  private real(): Method {
    return this.replacement && this.gate.isClosed(this.connection) ? this.replacement : this.original;
  }
}
