import kafkajs, { type Kafka, type LogEntry } from 'kafkajs';
import { messageOf } from '../../../db/failure.js';
import { LastunitError } from '../../../rules/errors.js';
import type { KafkaSettings } from '../../config.js';
import './idle.js';

const PARTITIONS = 8;

/** The client's own log is noise, since whatever it cannot overcome is thrown. `onError` may pick from it. */
export function kafkaClient(settings: KafkaSettings, onError: (entry: LogEntry['log']) => void = () => {}): Kafka {
  const { brokers, ssl, sasl, clientId = 'lastunit-sync' } = settings;
  return new kafkajs.Kafka({
    brokers: [...brokers],
    clientId,
    ssl,
    // The client writes into this object, and would then use an old password for any copy of it.
    sasl: sasl && { ...sasl },
    connectionTimeout: 10_000,
    retry: { retries: 4, initialRetryTime: 100 },
    logLevel: kafkajs.logLevel.ERROR,
    logCreator: () => (entry) => onError(entry.log),
  });
}

/** An error that may pass becomes `unavailable`, which is tried again. */
export function kafkaFailure(error: unknown): unknown {
  if (!(error instanceof Error) || !error.name.startsWith('KafkaJS')) return error;
  let root = error as Error & { retriable?: boolean; type?: string };
  while (root.cause instanceof Error) root = root.cause;
  if (/certificate/i.test(root.message)) {
    const message = `Kafka: ${root.message}. Check the broker's name, and the authority in kafka.ssl`;
    return new LastunitError('kafka_refused', message, { cause: error });
  }
  const passing =
    root.retriable ||
    /Connection|NoBrokerAvailable|BrokerNotFound|CoordinatorNotFound|Timeout/.test(root.name) ||
    /REBALANCE|GENERATION|MEMBER/.test(root.type ?? '');
  return new LastunitError(passing ? 'unavailable' : 'kafka_refused', `Kafka: ${messageOf(root)}`, { cause: error });
}

/** Left to itself, a broker would create a topic with one partition. */
export async function createMissingTopics(kafka: Kafka, settings: KafkaSettings): Promise<void> {
  const admin = kafka.admin();
  try {
    await admin.connect();
    const existing = await admin.listTopics();
    const missing = [settings.topic].flat().filter((topic) => !existing.includes(topic));
    if (missing.length === 0) return;
    const numPartitions = settings.partitions ?? PARTITIONS;
    await admin.createTopics({ topics: missing.map((topic) => ({ topic, numPartitions })), waitForLeaders: false });
  } finally {
    await admin.disconnect();
  }
}
