import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../db/failure.js';
import type { Publisher } from '../capture.js';
import { type Captured, writeDebezium } from '../events/debezium.js';
import { keyText } from '../events/ids.js';
import type { Persist } from '../persist.js';
import { invalidConfig } from '../plan.js';
import type { SyncLog } from '../progress.js';
import type { Store } from '../store/store.js';
import { kafkaSettings, type Message } from './broker.js';
import { brokerOf } from './kafkajs/index.js';
import { Receipts } from './receipts.js';

/** Under a broker's default limit for one batch, even if all of it goes to one partition. */
const SEND_BYTES_MAX = 900_000;
/**
 * A request costs both sides far more than a message does, so a steady flow is gathered: sends start this many times
 * their own duration apart. A busy machine thus gets fewer requests, and one with time to spare a shorter lag.
 */
const SEND_SPACING = 4;
const SEND_SPACING_MS_MAX = 10;
const RECORD_OVERHEAD_BYTES = 20;

/** Under the new key alone, the end of the old one would be compacted away by the row's next change. */
function oneForEachKey(event: Captured): Captured[] {
  const { table, before, after } = event;
  const changesKey = before && after && table.key.some((name) => keyText(before[name]) !== keyText(after[name]));
  return changesKey
    ? [
        { ...event, after: undefined },
        { ...event, before: undefined },
      ]
    : [event];
}

function* sends(messages: readonly Message[]): Generator<Message[]> {
  let from = 0;
  let bytes = 0;
  for (const [index, { key, value }] of messages.entries()) {
    const size = Buffer.byteLength(key) + Buffer.byteLength(value) + RECORD_OVERHEAD_BYTES;
    if (bytes > 0 && bytes + size > SEND_BYTES_MAX) {
      yield messages.slice(from, index);
      [from, bytes] = [index, 0];
    }
    bytes += size;
  }
  yield messages.slice(from);
}

/** Lends a way to publish that resolves once every in-sync replica has the events. */
export async function withPublisher(
  store: Store,
  { persist, log, checkMs }: { persist: Persist; log: SyncLog; checkMs: number },
  work: (publisher: Publisher) => Promise<void>,
): Promise<void> {
  const { plan } = store;
  const settings = kafkaSettings(plan);
  const [topic, another] = [settings.topic].flat();
  if (topic === undefined || another !== undefined) throw invalidConfig('kafka.topic', 'must be one topic for capture');
  const producer = brokerOf(settings).producer();
  const receipts = new Receipts(store, topic, log);
  const check = (): void =>
    void receipts
      .check(() => producer.ends(topic))
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'cannot tell if Kafka has kept all events'));
  const publish = async (events: Captured[]): Promise<void> => {
    const startMs = performance.now();
    for (const messages of sends(events.flatMap(oneForEachKey).map((event) => writeDebezium(plan, event)))) {
      const firsts = await persist(() => producer.send(topic, messages));
      await persist(() => receipts.keep(firsts));
    }
    const tookMs = performance.now() - startMs;
    const restMs = Math.min(tookMs * SEND_SPACING, SEND_SPACING_MS_MAX) - tookMs;
    if (restMs > 0) await sleep(restMs);
  };
  let checking: NodeJS.Timeout | undefined;
  try {
    await persist(() => producer.connect());
    await persist(() => receipts.load());
    check();
    checking = setInterval(check, checkMs);
    await work({ publish, beforeSave: () => receipts.save() });
  } finally {
    clearInterval(checking);
    await producer.close();
  }
}
