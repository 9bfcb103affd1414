import type { KafkaSettings } from '../config.js';
import { invalidConfig, type Plan } from '../plan.js';

// All that sync asks of a Kafka client. A failure that may pass is `unavailable`, and any other is `kafka_refused`.

export interface Partition {
  topic: string;
  partition: number;
}

export interface Bounds extends Partition {
  /** The offset of the oldest message that Kafka keeps. */
  oldest: number;
  /** The offset that the next message will get. */
  end: number;
  /** The group's offset, if Kafka has one. */
  committed: number | undefined;
}

export interface Fetched extends Partition {
  /** Empty where a stretch held only the marks of a producer's transactions. */
  messages: readonly { value: Buffer | null; offset: string; timestamp: string }[];
  /** The offset after these messages. */
  next: number;
  end: number;
}

export interface Member {
  /** Called after each rebalance, and when an offset is out of range. No message is given before it resolves. */
  assigned(bounds: Bounds[], cause: 'rebalance' | 'out_of_range'): Promise<void>;
  /** The offsets are committed after it resolves. */
  take(fetched: Fetched): Promise<void>;
  /** Called before the last offsets are committed. */
  leaving(): Promise<void>;
}

export interface Message {
  key: string;
  value: string;
}

/** An offset for each partition. */
export type Offsets = Map<number, number>;

export interface Producer {
  connect(): Promise<void>;
  /** Resolves once every in-sync replica has the messages. Gives the offset of the first in each partition. */
  send(topic: string, messages: Message[]): Promise<Offsets>;
  /** The offsets that the next messages will get. */
  ends(topic: string): Promise<Offsets>;
  close(): Promise<void>;
}

/** Both create the topics that are missing. */
export interface Broker {
  producer(): Producer;
  /** One membership of the consumer group, from joining until the signal aborts or something fails. */
  consume(member: Member, signal: AbortSignal): Promise<void>;
}

export function kafkaSettings({ config }: Plan): KafkaSettings {
  if (config.kafka) return config.kafka;
  throw invalidConfig('kafka', 'is missing from the config. Without Kafka, use sync run or sync apply --file');
}
