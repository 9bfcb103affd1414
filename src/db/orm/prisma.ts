// Prisma hides its connection, and refuses statements once a transaction has ended. That makes a rollback safe at any
// moment. A commit is not, since it could fall between two writes, so it is made to wait for the commands under way.
import { type InOrder, inOrder } from '../in-order.js';
import type { Sender } from './executor.js';

interface Engine {
  transaction(action: string, headers: unknown, info: { id?: string }): Promise<unknown>;
}

export interface PrismaTransaction {
  _engine: Engine;
  $queryRawUnsafe(sql: string): Promise<object[]>;
  $executeRawUnsafe(sql: string): Promise<number>;
}

/** The transactions in which commands are running, by their ids. */
type Busy = Map<string, { next: InOrder; calls: number }>;

const engines = new WeakMap<Engine, Busy>();

export const prismaIdOf = (given: object): string | undefined =>
  Reflect.get(given, Symbol.for('prisma.client.transaction.id'));

export function lendPrisma<Outcome>(
  transaction: PrismaTransaction,
  work: (sender: Sender) => Promise<Outcome>,
): Promise<Outcome> {
  const id = prismaIdOf(transaction) as string;
  const busy = engines.get(transaction._engine) ?? deferCommits(transaction._engine);
  const queue = busy.get(id) ?? { next: inOrder(), calls: 0 };
  busy.set(id, queue);
  queue.calls++;
  const sender: Sender = {
    query: async (sql) => transaction.$queryRawUnsafe(sql),
    execute: async (sql) => transaction.$executeRawUnsafe(sql),
  };
  return queue.next(() => work(sender)).finally(() => --queue.calls === 0 && busy.delete(id));
}

function deferCommits(engine: Engine): Busy {
  const busy: Busy = new Map();
  const original = engine.transaction.bind(engine);
  engine.transaction = (action, headers, info) => {
    const queue = action === 'commit' ? busy.get(info.id as string) : undefined;
    return queue ? queue.next(() => original(action, headers, info)) : original(action, headers, info);
  };
  engines.set(engine, busy);
  return busy;
}
