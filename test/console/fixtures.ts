import { connect } from 'lastunit/client';
import { type BrowserContextOptions, chromium, type Locator, type Page, type Route } from 'playwright-core';
import { test as base, expect } from 'vitest';
import {
  canRun,
  createDatabase,
  type DatabaseKind,
  debianProgram,
  serverKinds,
  startProcess,
  temporaryDir,
} from '../servers/index.js';

const WAIT_MS = 60_000;

/** `lastunit serve` on a database of its own. */
export async function serve(
  env: Record<string, string> = {},
  kind: DatabaseKind = 'sqlite',
  through = async (url: string) => url,
) {
  const folder = temporaryDir('console');
  const database = await createDatabase(kind);
  const args = ['serve', '--json', '--port', '0', '--log-level', 'error', '--db', await through(database.url)];
  const child = await startProcess({
    command: process.execPath,
    args: ['dist/cli/main.js', ...args],
    env: { TMPDIR: folder, ...env },
    ready: (output) => output.includes('"url"'),
  });
  const url = /"url":"(.*?)"/.exec(child.output())?.[1] as string;
  const stock = await connect({ url, token: env.LASTUNIT_ADMIN_TOKEN });
  return {
    url,
    folder,
    databaseUrl: database.url,
    stock,
    async stop() {
      await stock.close();
      await child.kill();
      await database.drop();
    },
  };
}

type Service = Awaited<ReturnType<typeof serve>>;
type Open = (hash: string, options?: BrowserContextOptions & { service?: Service }) => Promise<Page>;

const program = debianProgram('Chromium', 'chromium', 'chromium');

const withBrowser = base.extend<{ browser: any }>({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const browser = await chromium.launch({
        executablePath: program.find(),
        args: [
          '--disable-gpu',
          '--disable-quic',
          '--disable-background-networking',
          '--disable-component-update',
          '--disable-sync',
          '--no-pings',
          '--no-proxy-server',
          '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
        ],
      });
      await use(browser);
      await browser.close();
    },
    { scope: 'file' },
  ],
});

/** Tests that share one service for each file, on this kind of database. */
const testOn = (kind: DatabaseKind) =>
  withBrowser
    .extend<{ service: Service; open: Open }>({
      service: [
        // biome-ignore lint/correctness/noEmptyPattern: as above.
        async ({}, use) => {
          const service = await serve({}, kind);
          await use(service);
          await service.stop();
        },
        { scope: 'file' },
      ],
      // Every test also fails on a script error, a breach of the policy, or a request to anywhere but the service.
      open: async ({ browser, service: shared }, use) => {
        const faults: string[] = [];
        await use(async (hash, { service = shared, ...options } = {}) => {
          const page: Page = await (await browser.newContext({ locale: 'en-GB', ...options })).newPage();
          page.setDefaultTimeout(WAIT_MS);
          page.on('pageerror', (error) => faults.push(error.message));
          page.on(
            'console',
            (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
          );
          page.on('request', (request) => request.url().startsWith(`${service.url}/`) || faults.push(request.url()));
          await page.goto(`${service.url}/${hash}`);
          return page;
        });
        for (const context of browser.contexts()) await context.close();
        expect(faults).toEqual([]);
      },
    })
    .runIf(canRun('the console tests', program));

export const test = testOn('sqlite');

/** The flows that write are tested on SQLite and on one server. A service starts only if a test asks for it. */
export const flows = [
  ['sqlite', test] as const,
  ...serverKinds.slice(0, 1).map((kind) => [kind, testOn(kind)] as const),
];

export const stockUp = (stock, sku: string, delta: number) => stock.adjust({ id: sku, lines: [{ sku, delta }] });

export const choose = (page: Page, content: string | Buffer) =>
  page
    .locator('input[type=file]')
    .setInputFiles({ name: 'stock.csv', mimeType: 'text/csv', buffer: Buffer.from(content) });

/** Keeps the next such request from the service. Gives a function that waits for it. */
export async function holdNext(page: Page, url: RegExp) {
  let hold: (route: Route) => void;
  const held = new Promise<Route>((resolve) => {
    hold = resolve;
  });
  await page.route(url, (route) => hold(route), { times: 1 });
  return () => held;
}

export const eventually = (read: () => unknown) => expect.poll(read, { timeout: WAIT_MS });

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });

/** The text of each cell of a table. */
export const cells = (page: Page, name: string) =>
  page
    .getByRole('table', { name, exact: true })
    .locator('tbody tr')
    .evaluateAll((rows: any[]) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));

export const figure = (page: Page, name: string) =>
  page
    .locator('dl', { has: page.getByText(name, { exact: true }) })
    .locator('strong')
    .textContent();

/** Lets the next POST reach the service and loses its answer. Gives the address and body of every POST. */
export async function loseNextAnswer(page: Page, url: RegExp) {
  const sent: { url: string; body: string | null }[] = [];
  await page.route(url, async (route) => {
    const request = route.request();
    if (sent.push({ url: request.url(), body: request.postData() }) > 1) return route.continue();
    await route.fetch();
    await route.abort();
  });
  return sent;
}
