import type { Consumer, EachBatchPayload, Kafka, TopicPartitionOffset } from 'kafkajs';
import type { Applier } from '../apply/applier.js';
import { Work } from '../apply/work.js';
import type { KafkaSettings } from '../config.js';
import { decode } from '../events/decode.js';
import { digest } from '../events/ids.js';
import { arrivalPosition } from '../events/position.js';
import type { Progress } from '../progress.js';
import { createMissingTopics, kafkaClient, kafkaFailure, kafkaSettings } from './client.js';
import { addCodecs } from './codecs.js';

const SESSION_TIMEOUT_MS = 30_000;
const COMMIT_MS = 1000;
/** Nothing more is fetched until a fetch has been applied, so this bounds the memory that a backlog takes. */
const FETCH_BYTES_MAX = 6 * 2 ** 20;
const PARTITIONS_AT_ONCE = 64;

/** One membership of the consumer group, from joining until the signal aborts or something fails. */
export class Membership {
  private readonly settings: KafkaSettings;
  private readonly kafka: Kafka;
  private readonly consumer: Consumer;
  private readonly heartbeatMs: number;
  /** Offsets whose events the target has committed, and that Kafka has not been told of. */
  private readonly applied = new Map<string, TopicPartitionOffset>();
  private gapNoted: Promise<void> = Promise.resolve();
  private ended = false;
  private failure: { error: unknown } | undefined;
  private onEnd = (): void => {};

  constructor(
    private readonly applier: Applier,
    private readonly progress: Progress,
  ) {
    this.settings = kafkaSettings(applier.store.plan);
    const { group, sessionTimeoutMs = SESSION_TIMEOUT_MS } = this.settings;
    this.heartbeatMs = Math.min(1000, sessionTimeoutMs / 4);
    this.kafka = kafkaClient(this.settings, ({ message, topic, partition }) => {
      // The client skips to the oldest message that is left, and says so only here.
      if (message.startsWith('Offset out of range')) this.noteGap(`${topic}/${partition}`);
    });
    this.consumer = this.kafka.consumer({
      groupId: group,
      sessionTimeout: sessionTimeoutMs,
      heartbeatInterval: this.heartbeatMs,
      maxBytes: FETCH_BYTES_MAX,
      maxWaitTimeInMs: this.heartbeatMs / 2,
      allowAutoTopicCreation: false,
      retry: { retries: 6, restartOnFailure: async () => false },
    });
  }

  async run(signal: AbortSignal, joined: () => void): Promise<void> {
    const { consumer, settings, progress } = this;
    const ended = new Promise<void>((resolve) => {
      this.onEnd = resolve;
    });
    const stop = (): void => this.end();
    signal.throwIfAborted();
    signal.addEventListener('abort', stop);
    consumer.on(consumer.events.CRASH, ({ payload }) => this.end({ error: payload.error }));
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      this.applied.clear();
      progress.backlog.clear();
      progress.log.info({ partitions: payload.memberAssignment }, 'joined the group');
      joined();
    });
    const committer = setInterval(() => void this.commitOffsets(), COMMIT_MS);
    try {
      addCodecs();
      await createMissingTopics(this.kafka, settings);
      await consumer.connect();
      await consumer.subscribe({ topics: [settings.topic].flat(), fromBeginning: true });
      await consumer.run({
        autoCommit: false,
        eachBatchAutoResolve: false,
        partitionsConsumedConcurrently: PARTITIONS_AT_ONCE,
        eachBatch: (payload) => this.apply(payload).catch((error: unknown) => this.end({ error })),
      });
      await ended;
      await this.applier.settled();
      await this.commitOffsets();
    } catch (error) {
      this.end({ error });
    } finally {
      clearInterval(committer);
      signal.removeEventListener('abort', stop);
      await consumer.disconnect();
    }
    if (this.failure) throw kafkaFailure(this.failure.error);
  }

  private end(failure?: { error: unknown }): void {
    this.failure ??= failure;
    this.ended = true;
    this.onEnd();
  }

  private async apply({ batch, resolveOffset, heartbeat }: EachBatchPayload): Promise<void> {
    await this.gapNoted;
    if (this.ended) return;
    const { plan } = this.applier.store;
    const { topic, partition, highWatermark } = batch;
    const name = `${topic}/${partition}`;
    const stream = digest(name).slice(0, 12);
    const work = new Work();
    for (const { value: bytes, offset, timestamp } of batch.messages) {
      if (bytes === null) continue;
      const arrival = (): string => arrivalPosition(stream, Number(timestamp), Number(offset));
      const delivery = { bytes, origin: `${name}@${offset}`, arrival };
      work.add(plan.scope, delivery, decode(plan, delivery));
    }
    this.progress.backlog.set(name, Number(highWatermark) - Number(batch.firstOffset()));
    // A rebalance that a heartbeat learns of is dealt with by the client, once this batch is done.
    const beating = setInterval(() => heartbeat().catch(() => {}), this.heartbeatMs);
    await this.applier.submit(work).finally(() => clearInterval(beating));
    const next = Number(batch.lastOffset()) + 1;
    resolveOffset(batch.lastOffset());
    this.applied.set(name, { topic, partition, offset: String(next) });
    this.progress.backlog.set(name, Math.max(0, Number(highWatermark) - next));
  }

  /** A commit that fails costs only a repeat of events, which changes nothing. */
  private async commitOffsets(): Promise<void> {
    const offsets = [...this.applied];
    if (offsets.length === 0) return;
    try {
      await this.consumer.commitOffsets(offsets.map(([, offset]) => offset));
      for (const [name, offset] of offsets) if (this.applied.get(name) === offset) this.applied.delete(name);
    } catch {}
  }

  private noteGap(origin: string): void {
    const work = new Work();
    const reason = 'Kafka removed events before they were applied. Run sync verify --repair';
    work.addGap(this.applier.store.plan.scope, origin, reason);
    this.gapNoted = this.applier.submit(work).catch((error: unknown) => this.end({ error }));
  }
}
