import kafkajs from 'kafkajs';
import { LastunitError } from '../../../rules/errors.js';
import type { KafkaSettings } from '../../config.js';
import type { Broker, Message, Producer } from '../broker.js';
import { createMissingTopics, kafkaClient, kafkaFailure } from './client.js';
import { Membership } from './membership.js';

const ALL_REPLICAS = -1;

function explain(error: unknown, messages: readonly Message[] = []): never {
  if ((error as { type?: string }).type !== 'MESSAGE_TOO_LARGE') throw kafkaFailure(error);
  const remedy = "Raise the topic's max.message.bytes, or leave large columns out with the table's columns";
  throw new LastunitError('kafka_refused', `Kafka refused the row ${messages[0]?.key} as too large. ${remedy}`);
}

function producerFor(settings: KafkaSettings): Producer {
  const kafka = kafkaClient(settings);
  const producer = kafka.producer({
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    allowAutoTopicCreation: false,
  });
  return {
    connect: () =>
      createMissingTopics(kafka, settings)
        .then(() => producer.connect())
        .catch(explain),
    async send(topic, messages) {
      const stored = await producer
        .send({ topic, messages, acks: ALL_REPLICAS })
        .catch((error) => explain(error, messages));
      return new Map(stored.map(({ partition, baseOffset }) => [partition, Number(baseOffset)]));
    },
    async ends(topic) {
      const admin = kafka.admin({ retry: { retries: 0 } });
      const ends = await admin
        .connect()
        .then(() => admin.fetchTopicOffsets(topic))
        .catch(explain)
        .finally(() => admin.disconnect());
      return new Map(ends.map(({ partition, high }) => [partition, Number(high)]));
    },
    close: () => producer.disconnect(),
  };
}

export const brokerOf = (settings: KafkaSettings): Broker => ({
  producer: () => producerFor(settings),
  consume: (member, signal) => new Membership(settings, member).run(signal),
});
