// Has release 394b163 damage a database, as it did when a caller's transaction ended in the middle of `within`.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { lines } from '../behaviour/shop.js';
import { connectSql, type SqlClient } from '../servers/index.js';
import { releaseBuild } from '../servers/release.js';

export const START = 100;

/** One interrupted command. It has two items of its own, `NAME-a` and `NAME-b`, and its deduction is called NAME. */
export interface Case {
  name: string;
  method: string;
  request: object;
}

const cart = (name: string, a = 3, b = 2) => lines({ [`${name}-a`]: a, [`${name}-b`]: b });
const sale = (name: string) => ({ id: name, lines: cart(name), owner: 'ann' });
const hold = (name: string) => ({ ...sale(name), holdSeconds: 3600 });

/** What comes first, and the command that is interrupted. */
const COMMANDS: Record<string, (name: string) => [first: object | undefined, method: string, request: object]> = {
  hold: (name) => [undefined, 'deduct', hold(name)],
  confirm: (name) => [hold(name), 'confirm', { id: name }],
  cancel: (name) => [sale(name), 'cancel', { id: name }],
  return: (name) => [hold(name), 'giveBack', { id: 'rma', deductionId: name, lines: cart(name, 1, 1) }],
  adjust: (name) => [undefined, 'adjust', { id: name, lines: lines({ [`${name}-new`]: 5 }, 'delta') }],
};

/** The statements after the end run in autocommit, or in the transaction of a stranger who then rolls back. */
const ENDINGS = { rollback: ['ROLLBACK'], commit: ['COMMIT', 'BEGIN'] };

/** Gives whether the command was still running when its transaction ended. */
async function interrupt(
  client: SqlClient,
  after: number,
  ending: string[],
  run: (connection: object) => Promise<unknown>,
) {
  let [steps, ended] = [0, false];
  const step = async () => {
    if (steps++ !== after) return;
    ended = true;
    for (const statement of ending) await client.query(statement);
  };
  const { driver } = client;
  await client.query('BEGIN');
  if ('isTransaction' in driver) {
    // SQLite's statements are synchronous, so the caller's code runs only between two of the command's promises.
    let running = true;
    const command = run(driver)
      .catch(() => {})
      .then(() => (running = false));
    while (running && steps++ < after * 3) await null;
    ended = running;
    for (const statement of ending) driver.exec(statement);
    await command;
  } else {
    const byCallback = (...given: unknown[]) => void step().then(() => void driver.connection.query(...given));
    const stand =
      'beginTransaction' in driver
        ? { beginTransaction() {}, query: byCallback }
        : { escapeIdentifier() {}, query: (...given: unknown[]) => step().then(() => driver.query(...given)) };
    await run(stand).catch(() => {});
  }
  await client.query('ROLLBACK').catch(() => {});
  return ended;
}

/** Ends the transaction before each statement of each command in turn. */
export async function damageWithRelease(url: string): Promise<Case[]> {
  const { openStock } = await import(pathToFileURL(join(await releaseBuild(), 'dist/index.js')).href);
  const [stock, client] = [await openStock({ url }), await connectSql(url)];
  const cases: Case[] = [];
  try {
    for (const [command, make] of Object.entries(COMMANDS)) {
      for (const [how, ending] of Object.entries(ENDINGS)) {
        for (let after = 1, running = true; running; after++) {
          const name = `${command}-${how}-${after}`;
          const [first, method, request] = make(name);
          const fill = {
            type: 'adjust',
            id: `fill-${name}`,
            lines: lines({ [`${name}-a`]: START, [`${name}-b`]: START }, 'delta'),
          };
          await stock.batch({ commands: first ? [fill, { type: 'deduct', ...first }] : [fill] });
          running = await interrupt(client, after, ending, (connection) => stock.within(connection)[method](request));
          cases.push({ name, method, request });

          // Where it can, trade goes on with one of the items, which buries the damage in its ledger.
          await client.query(url.startsWith('sqlite') ? 'BEGIN IMMEDIATE' : 'BEGIN');
          const later = stock.within(client.driver).deduct({ id: `${name}-later`, lines: lines({ [`${name}-b`]: 1 }) });
          await client.query(
            await later.then(
              () => 'COMMIT',
              () => 'ROLLBACK',
            ),
          );
        }
      }
    }
  } finally {
    await client.close();
    await stock.close();
  }
  return cases;
}
