import kafkajs from 'kafkajs';
import { openSync } from 'lastunit/sync';
import { createPool, type ResultSetHeader, type RowDataPacket } from 'mysql2/promise';
import { runSql, until } from '../../test/servers/index.js';
import { allDerived, assertInStep, countIn, freshSetting, insertOrders, type Rig, type Setting } from './rig.js';

const ROUTES = 100;
const WAIT_MS = 600_000;

/** Gives the milliseconds from joining the group until the last of the events is committed. */
type Consumer = (setting: Setting, events: number) => Promise<number>;

async function timed({ config, targetUrl }: Setting, command: 'capture' | 'apply', events: number): Promise<number> {
  let joinedMs = 0;
  const info = (_: object, message: string): void => {
    if (message === 'joined the group') joinedMs ||= performance.now();
  };
  const sync = await openSync(config, { log: { info, warn: () => {} } });
  const outcome = command === 'apply' ? 'applied' : 'captured';
  const done = until(`all to be ${outcome}`, async () => countIn(await sync.metrics(), outcome) >= events, WAIT_MS);
  await Promise.race([sync[command](), done]);
  await allDerived(targetUrl);
  const elapsedMs = performance.now() - joinedMs;
  await sync.close();
  return elapsedMs;
}

/** One read and one versioned update for each message, and again after a lost race. */
async function byHand({ targetUrl, kafka }: Setting, events: number, partitionsAtOnce: number): Promise<number> {
  await runSql(
    targetUrl,
    `INSERT INTO t_route_info (route_no, route_name, route_times) SELECT seq, 'North', '' FROM seq_0_to_${ROUTES - 1}`,
  );
  const pool = createPool({ uri: targetUrl, connectionLimit: partitionsAtOnce });
  const addSlot = async (routeNo: string, slot: string): Promise<void> => {
    const read = 'SELECT route_times, version FROM t_route_info WHERE route_no = ?';
    const [[row]] = await pool.execute<RowDataPacket[]>(read, [routeNo]);
    const slots = [...new Set([...row.route_times.split(','), slot])].filter(Boolean).sort();
    const [{ affectedRows }] = await pool.execute<ResultSetHeader>(
      'UPDATE t_route_info SET route_times = ?, update_time = NOW(), version = version + 1 WHERE route_no = ? AND version = ?',
      [slots.join(), routeNo, row.version],
    );
    if (affectedRows === 0) await addSlot(routeNo, slot);
  };
  const client = new kafkajs.Kafka({ brokers: kafka.brokers, logLevel: kafkajs.logLevel.NOTHING });
  const consumer = client.consumer({ groupId: kafka.group, maxWaitTimeInMs: 500 });
  let joinedMs = 0;
  // The topic can hold an event twice.
  const done = new Set<string>();
  consumer.on(consumer.events.GROUP_JOIN, () => {
    joinedMs ||= performance.now();
  });
  await consumer.subscribe({ topic: kafka.topic, fromBeginning: true });
  await consumer.run({
    partitionsConsumedConcurrently: partitionsAtOnce,
    async eachMessage({ message }) {
      const { after } = JSON.parse(String(message.value));
      if (after.route_time) await addSlot(after.route_no, after.route_time);
      done.add(String(message.key));
    },
  });
  await until('all to be applied', () => done.size === events, WAIT_MS);
  const elapsedMs = performance.now() - joinedMs;
  await Promise.all([consumer.disconnect(), pool.end()]);
  return elapsedMs;
}

export const CONSUMERS: Record<string, Consumer> = {
  '`sync apply`': (setting, events) => timed(setting, 'apply', events),
  'By hand, one message at a time': (setting, events) => byHand(setting, events, 1),
  'By hand, 8 partitions side by side': (setting, events) => byHand(setting, events, 8),
};

/** Events a second, for a burst that is waiting in the topic. */
export async function measureBurst(rig: Rig, orders: number, consumer: string): Promise<number> {
  const setting = await freshSetting(rig, ROUTES);
  await runSql(setting.sourceUrl, insertOrders(1, orders, ROUTES));
  await timed(setting, 'capture', orders + ROUTES);
  const elapsedMs = await CONSUMERS[consumer](setting, orders + ROUTES);
  await assertInStep(setting, consumer);
  return ((orders + ROUTES) / elapsedMs) * 1000;
}
