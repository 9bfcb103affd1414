// No ORM is imported here. Each is known by the shape of its transaction object.
import type { Borrowed, Driver } from '../connection.js';
import { transactionEnded, unusableConnection } from '../failure.js';
import { type InOrder, inOrder } from '../in-order.js';
import type { Executor, Sender } from './executor.js';
import { type KyselyTransaction, lendKysely } from './kysely.js';
import { lendPrisma, type PrismaTransaction, prismaIdOf } from './prisma.js';

/** The parts of the ORMs' objects that are read here. */
interface Shapes {
  isTransaction?: boolean;
  /** Knex */
  isCompleted?(): boolean;
  client: { acquireConnection(): Promise<object> };
  /** Drizzle */
  session?: { client?: object };
  nestedIndex?: number;
  /** TypeORM */
  queryRunner?: Shapes;
  isTransactionActive?: boolean;
  databaseConnection: object;
  /** Sequelize */
  finished?: string;
  parent?: Shapes;
  connection: object;
}

const has = (given: object, method: string): boolean => typeof Reflect.get(given, method) === 'function';

const rootGiven = (orm: string, call: string): Error =>
  unusableConnection(`was given a ${orm} object that is not a transaction. Pass the one that ${call} gives`);

const hasFinished = (transaction: Shapes | undefined): boolean =>
  transaction !== undefined && (Boolean(transaction.finished) || hasFinished(transaction.parent));

const queues = new WeakMap<object, InOrder>();

/** Runs a command in whatever the caller gave: a driver's connection, an ORM's transaction or an executor. */
export function borrowFrom<Outcome>(
  driver: Driver,
  given: object,
  work: (borrowed: Borrowed) => Promise<Outcome>,
): Promise<Outcome> {
  const orm = given as Shapes;
  const { borrowHidden } = driver;
  if (!borrowHidden) return driver.borrow(given, work);
  const onSender = (sender: Sender, isExclusive = false): Promise<Outcome> => borrowHidden(sender, isExclusive, work);
  const onConnection = (connection: object, hasEnded: boolean | undefined): Promise<Outcome> => {
    // The connection may be in somebody else's transaction by now.
    if (hasEnded) throw transactionEnded();
    return driver.borrow(connection, work);
  };

  if (has(given, '$queryRawUnsafe')) {
    if (!prismaIdOf(given)) throw rootGiven('Prisma', 'prisma.$transaction(async (tx) => ...)');
    return lendPrisma(given as PrismaTransaction, onSender);
  }
  if (has(given, 'selectFrom')) {
    if (!orm.isTransaction) throw rootGiven('Kysely', 'db.transaction().execute()');
    return lendKysely(given as KyselyTransaction, (sender) => onSender(sender, true));
  }
  if (has(given, 'queryBuilder')) {
    if (!orm.isTransaction) throw rootGiven('Knex', 'knex.transaction()');
    return orm.client.acquireConnection().then((connection) => onConnection(connection, orm.isCompleted?.()));
  }
  if (has(given, 'selectDistinct') && orm.session) {
    if (orm.nestedIndex === undefined) throw rootGiven('Drizzle', 'db.transaction()');
    return driver.borrow(orm.session.client ?? {}, work);
  }
  if (has(given, 'createQueryBuilder') || has(given, 'startTransaction')) {
    const runner = has(given, 'startTransaction') ? orm : orm.queryRunner;
    if (!runner) throw rootGiven('TypeORM', 'dataSource.transaction()');
    return onConnection(runner.databaseConnection, !runner.isTransactionActive);
  }
  if (has(given, 'getQueryInterface')) throw rootGiven('Sequelize', 'sequelize.transaction()');
  if (has(given, 'afterCommit')) return onConnection(orm.connection, hasFinished(orm));

  const { transaction } = given as Partial<Executor>;
  if (typeof transaction !== 'object' && typeof transaction !== 'function') return driver.borrow(given, work);
  if (!transaction || !has(given, 'query') || !has(given, 'execute')) {
    throw unusableConnection('needs an executor to have a transaction, query() and execute()');
  }
  const next = queues.get(transaction) ?? inOrder();
  queues.set(transaction, next);
  return next(() => onSender(given as Executor));
}
