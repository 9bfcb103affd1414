import type { Consumer, EachBatchPayload, Kafka, TopicPartitionOffset } from 'kafkajs';
import type { KafkaSettings } from '../../config.js';
import type { Bounds, Fetched, Member } from '../broker.js';
import { createMissingTopics, kafkaClient, kafkaFailure } from './client.js';
import { addCodecs } from './codecs.js';

const SESSION_TIMEOUT_MS = 30_000;
const COMMIT_MS = 1000;
/** Nothing more is fetched until a fetch has been applied, so this bounds the memory that a backlog takes. */
const FETCH_BYTES_MAX = 4 * 2 ** 20;
const PARTITIONS_AT_ONCE = 64;
/** A partition that was added is read after this long. Until then no metric shows that its events wait. */
const METADATA_MS = 10_000;

export class Membership {
  private readonly kafka: Kafka;
  private readonly consumer: Consumer;
  private readonly heartbeatMs: number;
  /** Offsets whose messages have been taken, and that Kafka has not been told of. */
  private readonly taken = new Map<string, TopicPartitionOffset>();
  private ready: Promise<void> = Promise.resolve();
  private ended = false;
  private failure: { error: unknown } | undefined;
  private onEnd = (): void => {};

  constructor(
    private readonly settings: KafkaSettings,
    private readonly member: Member,
  ) {
    const { group, sessionTimeoutMs = SESSION_TIMEOUT_MS } = settings;
    this.heartbeatMs = Math.min(1000, sessionTimeoutMs / 4);
    this.kafka = kafkaClient(settings, ({ message, topic, partition }) => {
      // The client skips to the oldest message that is left, and says so only here.
      if (message.startsWith('Offset out of range')) this.assign({ [topic]: [partition] }, 'out_of_range');
    });
    this.consumer = this.kafka.consumer({
      groupId: group,
      sessionTimeout: sessionTimeoutMs,
      heartbeatInterval: this.heartbeatMs,
      metadataMaxAge: METADATA_MS,
      maxBytes: FETCH_BYTES_MAX,
      maxWaitTimeInMs: this.heartbeatMs / 2,
      allowAutoTopicCreation: false,
      retry: { retries: 6, restartOnFailure: async () => false },
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { consumer, settings } = this;
    const ended = new Promise<void>((resolve) => {
      this.onEnd = resolve;
    });
    const stop = (): void => this.end();
    signal.throwIfAborted();
    signal.addEventListener('abort', stop);
    consumer.on(consumer.events.CRASH, ({ payload }) => this.end({ error: payload.error }));
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      this.taken.clear();
      this.assign(payload.memberAssignment, 'rebalance');
    });
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload: { topic, partition, batchSize, ...offsets } }) => {
      if (batchSize > 0) return;
      const [next, end] = [Number(offsets.lastOffset) + 1, Number(offsets.highWatermark)];
      this.inTurn(() => this.give({ topic, partition, messages: [], next, end }));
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
        eachBatch: (payload) => this.eachBatch(payload).catch((error: unknown) => this.end({ error })),
      });
      await ended;
      await this.ready;
      if (!this.failure) await this.member.leaving();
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

  /** Runs a step after the earlier ones, and before any later batch. */
  private inTurn(step: () => Promise<void>): void {
    this.ready = this.ready
      .then(() => (this.ended ? undefined : step()))
      .catch((error: unknown) => this.end({ error }));
  }

  private assign(assignment: Record<string, number[]>, cause: Parameters<Member['assigned']>[1]): void {
    this.inTurn(async () => this.member.assigned(await this.boundsOf(assignment), cause));
  }

  private async boundsOf(assignment: Record<string, number[]>): Promise<Bounds[]> {
    const admin = this.kafka.admin();
    const bounds: Bounds[] = [];
    try {
      await admin.connect();
      for (const [topic, partitions] of Object.entries(assignment)) {
        const [ofGroup] = await admin.fetchOffsets({ groupId: this.settings.group, topics: [topic] });
        for (const { partition, low, high } of await admin.fetchTopicOffsets(topic)) {
          if (!partitions.includes(partition)) continue;
          const offset = Number(ofGroup?.partitions.find((each) => each.partition === partition)?.offset);
          const committed = offset >= 0 ? offset : undefined;
          bounds.push({ topic, partition, oldest: Number(low), end: Number(high), committed });
        }
      }
      return bounds;
    } finally {
      await admin.disconnect();
    }
  }

  private async eachBatch({ batch, resolveOffset, heartbeat }: EachBatchPayload): Promise<void> {
    const { topic, partition, messages } = batch;
    // A rebalance that a heartbeat learns of is dealt with by the client, once this batch is done.
    const beating = setInterval(() => heartbeat().catch(() => {}), this.heartbeatMs);
    try {
      await this.ready;
      if (this.ended) return;
      const [next, end] = [Number(batch.lastOffset()) + 1, Number(batch.highWatermark)];
      await this.give({ topic, partition, messages, next, end });
      resolveOffset(batch.lastOffset());
    } finally {
      clearInterval(beating);
    }
  }

  private async give(fetched: Fetched): Promise<void> {
    const { topic, partition, next } = fetched;
    await this.member.take(fetched);
    this.taken.set(`${topic}/${partition}`, { topic, partition, offset: String(next) });
  }

  /** A commit that fails costs only a repeat of events, which changes nothing. */
  private async commitOffsets(): Promise<void> {
    const offsets = [...this.taken];
    if (offsets.length === 0) return;
    try {
      await this.consumer.commitOffsets(offsets.map(([, offset]) => offset));
      for (const [name, offset] of offsets) if (this.taken.get(name) === offset) this.taken.delete(name);
    } catch {}
  }
}
