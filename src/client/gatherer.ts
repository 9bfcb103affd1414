import { type PackedEntry, unpack } from '../rules/packed-results.js';
import type { BatchEntry, BatchResult, Failure } from '../rules/results.js';
import type { Call } from './call.js';
import type { Transport } from './transport.js';

const COMMANDS_MAX = 1000;
/** This many leave without waiting for the rest of their burst, so that both sides have work at once. */
const EARLY_COMMANDS = 128;
const CHARACTERS_MAX = 512 * 1024;
/** Calls that arrive while this many requests are out wait for the next one, which is how batches grow. */
const REQUESTS_MAX = 4;
/** A request that is out for longer is waiting for a lock, and no longer keeps others back. */
const SLOW_MS = 100;

/** The codes that the library throws. It returns every other as a refusal. */
const THROWN =
  /^(invalid_.*|too_large|unauthorized|forbidden|overloaded|unavailable|outcome_unknown|not_found|request_timeout)$/;

interface Waiting {
  call: Call;
  /** The command as an entry of a batch. */
  json: string;
}

/** Sends the commands of concurrent calls as batches, and answers each call as soon as its own result is in. */
export class Gatherer {
  readonly #transport: Transport;
  #queue: Waiting[] = [];
  #requests = 0;
  #scheduled = false;
  /** It falls when a proxy turns a batch away for its size. */
  #charactersMax = CHARACTERS_MAX;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  add(call: Call, json: string): void {
    this.#queue.push({ call, json });
    if (this.#queue.length >= EARLY_COMMANDS && this.#requests < REQUESTS_MAX) this.#send(this.#take());
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      while (this.#queue.length > 0 && this.#requests < REQUESTS_MAX) this.#send(this.#take());
    });
  }

  /** A batch has one deadline, so it takes only calls with about as long to go. */
  #take(): { batch: Waiting[]; remainingMs: number } {
    const now = performance.now();
    const batch: Waiting[] = [];
    const rest: Waiting[] = [];
    let [characters, shortestMs, longestMs] = [0, Number.POSITIVE_INFINITY, 0];
    for (const waiting of this.#queue) {
      if (waiting.call.settled) continue;
      const ms = waiting.call.remainingMs(now);
      const alike = ms <= shortestMs * 2 && ms * 2 >= longestMs;
      characters += alike ? waiting.json.length : 0;
      if (batch.length === 0 || (alike && batch.length < COMMANDS_MAX && characters <= this.#charactersMax)) {
        batch.push(waiting);
        shortestMs = Math.min(shortestMs, ms);
        longestMs = Math.max(longestMs, ms);
      } else rest.push(waiting);
    }
    this.#queue = rest;
    return { batch, remainingMs: shortestMs };
  }

  async #send({ batch, remainingMs }: { batch: Waiting[]; remainingMs: number }): Promise<void> {
    if (batch.length === 0) return;
    const unanswered: (Call | undefined)[] = batch.map(({ call }) => call);
    for (const { call } of batch) call.sending();
    const release = this.#occupy();
    const answer = await this.#transport.send({
      path: '/v1/batch',
      body: `{"commands":[${batch.map(({ json }) => json).join(',')}]}`,
      remainingMs,
      onLine: (line) => {
        const { indexes, results } = line as { indexes: number[]; results: PackedEntry[] };
        for (const [at, index] of indexes.entries()) {
          const call = unanswered[index];
          if (call) deliver(call, unpack(results[at] as PackedEntry));
          unanswered[index] = undefined;
        }
      },
    });
    release();
    if (!answer.ok && answer.code === 'too_large' && batch.length > 1) return this.#sendSmaller(batch);
    // A proxy that drops the Accept header gets all the results at once.
    const results = answer.ok ? (answer.value as Partial<BatchResult>).results : undefined;
    for (const [index, call] of unanswered.entries()) {
      if (call) deliver(call, results?.[index] ?? (answer.ok ? NO_RESULT : answer));
    }
  }

  /** No caller chose to travel with the others, so none may fail for their size together. */
  #sendSmaller(batch: Waiting[]): void {
    const characters = batch.reduce((sum, { json }) => sum + json.length, 0);
    this.#charactersMax = Math.min(this.#charactersMax, characters / 2);
    for (const { call } of batch) call.unsent();
    this.#queue = [...batch, ...this.#queue];
    this.#schedule();
  }

  #occupy(): () => void {
    let held = true;
    const release = (): void => {
      if (!held) return;
      held = false;
      clearTimeout(timer);
      this.#requests--;
      if (this.#queue.length > 0) this.#schedule();
    };
    const timer = setTimeout(release, SLOW_MS);
    this.#requests++;
    return release;
  }
}

const NO_RESULT: Failure = { ok: false, code: 'outcome_unknown', message: 'The answer had no result for the command' };

function deliver(call: Call, entry: BatchEntry): void {
  if (entry.ok) call.succeed(entry);
  else if (entry.code === 'internal') call.fail({ ...entry, code: 'outcome_unknown' });
  else if (THROWN.test(entry.code) || call.qualify(entry) !== entry) call.fail(entry);
  else call.succeed(entry);
}
