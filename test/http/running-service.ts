import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { connectSql, createDatabase, startProcess, until } from '../servers/index.js';

export const MAIN = new URL('../../dist/cli/main.js', import.meta.url).pathname;

/** Under a test's time limit, which would not say what the test was waiting for. */
const SILENT_MS_MAX = 90_000;

export interface Reply {
  status: number;
  headers: Record<string, any>;
  text: string;
  body: any;
}

/** Sends the path and headers as given, which `fetch` would tidy. A body makes it a POST. */
export function send(url: string, path: string, body?: unknown, headers = {}): Promise<Reply> {
  const bytes = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  return new Promise((resolve, reject) => {
    request(url, { path, headers, method: body === undefined ? 'GET' : 'POST' }, (response) => {
      text(response).then((all) => {
        const json = /[/+]json/.test(response.headers['content-type'] ?? '') ? JSON.parse(all) : undefined;
        resolve({ status: response.statusCode as number, headers: response.headers, text: all, body: json });
      }, reject);
    })
      .on('error', reject)
      .setTimeout(SILENT_MS_MAX, () => reject(new Error(`The service was silent on ${path}`)))
      .end(bytes);
  });
}

/** `lastunit serve` in a process of its own, by default on a new SQLite file. */
export async function serve({ db = '', args = [] as string[], env = {} } = {}) {
  const database = db || (await createDatabase('sqlite')).url;
  const address = /listening on (http:[^"]+)/;
  const child = await startProcess({
    command: process.execPath,
    args: [MAIN, 'serve', '--db', database, '--port', '0', ...args],
    env,
    ready: (output) => address.test(output),
  });
  const url = address.exec(child.output())?.[1] as string;
  const ask = (path: string, body?: unknown, headers = {}) => send(url, path, body, headers);
  const metric = async (name: string) => {
    const line = (await ask('/metrics')).text.split('\n').find((each) => each.startsWith(`lastunit_${name} `));
    return Number(line?.split(' ')[1] ?? 0);
  };
  return {
    ...child,
    url,
    db: database,
    ask,
    metric,
    log: () =>
      child
        .output()
        .match(/^\{.*\}$/gm)
        ?.map((line) => JSON.parse(line)) ?? [],
    stock: (sku: string, delta: number) => ask('/v1/adjustments', { id: sku, lines: [{ sku, delta }] }),
    available: async (sku: string) => (await ask(`/v1/stock/${encodeURIComponent(sku)}`)).body.available,
    untilWaiting: (count: number) =>
      until(`${count} to wait`, async () => (await metric('waiting_commands')) === count),
  };
}

export type RunningService = Awaited<ReturnType<typeof serve>>;

export const order = (id: string, sku: string, quantity = 1) => ({ id, lines: [{ sku, quantity }] });

/** Holds SQLite's write lock from outside, so that commands wait. Gives the way to let go. */
export async function holdWriteLock(db: string): Promise<() => Promise<void>> {
  const outsider = await connectSql(db);
  await outsider.query('BEGIN IMMEDIATE');
  return async () => {
    await outsider.query('ROLLBACK');
    await outsider.close();
  };
}
