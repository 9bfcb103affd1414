import { openStock } from 'lastunit';
import { type DatabaseKind, runSql, until } from '../../test/servers/index.js';
import { openFilled, sold } from './cases.js';
import { PLENTY } from './workloads.js';

const KEPT_ROUNDS = 3;
/** A round stands for months, so events must not outlive it. */
const EVENT_DAYS = 1 / 86_400;

const skus = Array.from({ length: 200 }, (_, index) => `sku-${index}`);

const tablespaces = (view: string): string =>
  `SELECT sum(file_size) AS bytes FROM information_schema.${view} WHERE name LIKE concat(database(), '/%')`;

/** The last statement gives what the files take, with the room in them that is free. */
const SIZE: Record<DatabaseKind, string[]> = {
  sqlite: ['SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size'],
  // Rounds pass too quickly for autovacuum, which does the same.
  postgres: ['VACUUM', 'SELECT sum(pg_total_relation_size(relid)) AS bytes FROM pg_stat_user_tables'],
  mariadb: [tablespaces('innodb_sys_tablespaces')],
  mysql: [tablespaces('innodb_tablespaces')],
};

/** The database's megabytes after each round of three-line orders from 500 regular customers. */
export async function measureSizes(
  kind: DatabaseKind,
  url: string,
  rounds: number,
  roundOrders: number,
  prunes: boolean,
): Promise<number[]> {
  const stock = await openFilled(url, skus, PLENTY, (options) => openStock({ ...options, eventDays: EVENT_DAYS }));
  const order = (number: number): Promise<void> => {
    const lines = [0, 67, 131].map((offset) => ({ sku: skus[(number + offset) % skus.length] as string, quantity: 1 }));
    return stock.deduct({ id: `order-${1e9 + number}`, lines, owner: `customer-${number % 500}` }).then(sold);
  };
  const [starts, sizes]: [Date[], number[]] = [[], []];
  try {
    for (let round = 0, next = 0; round < rounds; round++) {
      starts.push(new Date());
      const before = starts.at(-KEPT_ROUNDS);
      const caller = async (): Promise<void> => {
        while (next < (round + 1) * roundOrders) await order(next++);
      };
      await Promise.all(Array.from({ length: 256 }, caller));
      if (prunes && before) await stock.prune({ before });
      await until('the events to be dropped', async () => (await stock.events({ limit: 1 })).items.length === 0);
      sizes.push(Number((await runSql(url, ...SIZE[kind]))[0]?.bytes) / 1e6);
    }
    if (!(await stock.audit()).ok) throw new Error('The audit failed');
    return sizes;
  } finally {
    await stock.close();
  }
}
