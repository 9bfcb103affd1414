import { type AuditReport, openStock, type StockApi, type StockOptions } from 'lastunit';
import { connect } from 'lastunit/client';
import { startProcess, type TestDatabase } from '../servers/index.js';
import { inTransactions } from './in-transactions.js';
import { plainHttp } from './plain-http.js';

/** One way of reaching a stock. The behavioural suite and the model test must pass on each. */
export interface Way {
  name: string;
  /** True of the cache tier, whose ticket numbers are unique but may skip some. */
  serialGaps?: boolean;
  /** Opens a stock on a fresh database. */
  open(): Promise<OpenWay>;
}

export interface OpenWay {
  stock: StockApi;
  /** A second engine on the same database, as another process would be. */
  rival: StockApi;
  audit(): Promise<AuditReport>;
  close(): Promise<void>;
}

/** A fresh database, with whatever else `openStock` is to be given, such as `cache` or `replicas`. */
export type Backing = () => Promise<TestDatabase & { options?: StockOptions }>;

function wayOn(name: string, backing: Backing, reach: (options: StockOptions) => Promise<StockApi>): Way {
  return {
    name,
    async open() {
      const database = await backing();
      const options = { ...database.options, url: database.url };
      const [stock, rival] = await Promise.all([reach(options), openStock(options)]);
      const close = async (): Promise<void> => {
        await Promise.all([stock.close(), rival.close()]);
        await database.drop();
      };
      return { stock, rival, audit: () => rival.audit(), close };
    },
  };
}

/** Runs `lastunit serve` as a process of its own. */
export async function serve({ url = '', cache, replicas = [] }: StockOptions) {
  const address = (output: string) => /"url":"(http:[^"]+)"/.exec(output)?.[1];
  const flags = [...(cache ? ['--cache', cache] : []), ...replicas.flatMap((replica) => ['--replica', replica])];
  const service = await startProcess({
    command: process.execPath,
    args: ['dist/cli/main.js', 'serve', '--db', url, '--port', '0', ...flags],
    ready: (output) => address(output) !== undefined,
  });
  return { ...service, url: address(service.output()) as string };
}

const served = (client: (url: string) => StockApi) => async (options: StockOptions) => {
  const service = await serve(options);
  const api = client(service.url);
  return { ...api, close: () => api.close().then(service.stop) };
};

export const libraryWay = (name: string, backing: Backing): Way => wayOn(`the library on ${name}`, backing, openStock);

export const withinWay = (name: string, backing: Backing): Way =>
  wayOn(`the caller's transactions on ${name}`, backing, inTransactions);

export const httpWay = (name: string, backing: Backing): Way => wayOn(`HTTP on ${name}`, backing, served(plainHttp));

export const clientWay = (name: string, backing: Backing): Way =>
  wayOn(
    `the client on ${name}`,
    backing,
    served((url) => connect({ url })),
  );
