import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { until } from '../../servers/index.js';
import { outcome, type Shop } from '../shop.js';
import type { Scene } from '../stage.js';
import { apply, expire } from './model.js';
import { commandOf, ITEMS, type Step } from './scripts.js';
import { check } from './sourcing.js';
import { balance, deductionOf, emptyWorld, itemOf, sum, type World } from './world.js';

const UNORDERED = ['shortages', 'items', 'limits'];

/** Leaves out what the model cannot know: times, wording, and the order in which a refusal lists things. */
function comparable(value: unknown, serialGaps: boolean): any {
  const unknowable = ['message', 'createdAt', 'expiresAt', ...(serialGaps ? ['serial', 'serials'] : [])];
  const key = (entry: object) => String(Object.entries(entry).sort());
  return JSON.parse(
    JSON.stringify(value, function (name, inner) {
      if (unknowable.includes(name)) return undefined;
      const unordered = UNORDERED.includes(name) || (name === 'lines' && this.ok === false);
      return unordered ? inner.toSorted((a: any, b: any) => (key(a) < key(b) ? -1 : 1)) : inner;
    }),
  );
}

function orders(indexes: number[]): number[][] {
  if (indexes.length <= 1) return [indexes];
  return indexes.flatMap((first) => orders(indexes.filter((n) => n !== first)).map((rest) => [first, ...rest]));
}

const send = (shop: Shop, { type, ...request }: any): Promise<any> => (shop as any)[type](request);

async function observedLedgers(shop: Shop): Promise<unknown> {
  const ledgers = await Promise.all(ITEMS.map(shop.ledger));
  return ledgers.map((ledger) =>
    ledger.map(({ version, kind, ref, before, after }) => ({ version, kind, ref, before, after })),
  );
}

function expectedLedgers(world: World): unknown {
  return ITEMS.map((item) =>
    (world.ledgers[item] ?? []).map(({ kind, ref }, index) => {
      return {
        version: index + 1,
        kind,
        ref,
        before: balance(world, item, index),
        after: balance(world, item, index + 1),
      };
    }),
  );
}

/** Plays a script on the stock and on the model, and fails where they differ. Outcomes are added to `seen`. */
export async function play(script: Step[], { shop, either, serialGaps }: Scene, seen: Set<string>): Promise<void> {
  const plain = (value: unknown) => comparable(value, serialGaps);
  const sent: any[] = [];
  // Calls made at once may take effect in any order, so every world that explains the answers so far is kept.
  let worlds = [emptyWorld()];

  for (const { how, drafts } of script) {
    const commands = drafts.map((draft) => commandOf(draft, worlds[0] as World, sent));
    sent.push(...commands);
    const results: any[] = [];
    if (how === 'batch') results.push(...(await shop.batch({ commands })).results);
    else if (how === 'at once') results.push(...(await Promise.all(commands.map((c, n) => send(either(n), c)))));
    else for (const command of commands) results.push(await send(shop, command));
    for (const [n, result] of results.entries()) seen.add(`${commands[n].type} ${outcome(result)}`);

    const given = commands.map((_, index) => index);
    const candidates = worlds.flatMap((before) =>
      (how === 'at once' ? orders(given) : [given]).map((order) => {
        const world = structuredClone(before);
        const expected: unknown[] = [];
        for (const index of order) expected[index] = apply(world, commands[index]);
        if (how === 'lapse') expire(world, 'lapsing');
        return { world, results: plain(expected) };
      }),
    );
    if (how === 'lapse' && results[0].ok) {
      await sleep(1000);
      await until('the expiry', async () => (await shop.getDeduction({ id: 'lapsing' })).state === 'expired');
    }
    const fitting = candidates.filter((candidate) => isDeepStrictEqual(candidate.results, plain(results)));
    if (fitting.length === 0)
      expect(plain(results), `${how}: ${JSON.stringify(commands)}`).toEqual(candidates[0]?.results);
    worlds = [...new Map(fitting.map(({ world }) => [fingerprint(world), world])).values()];
    if (worlds.length > 1) worlds = await matchingLedgers(shop, worlds);
  }

  const [world] = (await matchingLedgers(shop, worlds)) as [World];
  const levels = Object.keys(world.ledgers).map((item) => itemOf(world, item));
  expect(plain(await shop.list())).toEqual(plain({ items: levels, next: null }));
  const compareOrder = async ([id, order]: [string, World['orders'][string]]) => {
    const { returns, amendments, shipments, ...deduction } = await shop.getDeduction({ id });
    expect(plain(deduction)).toEqual(plain(deductionOf(world, id)));
    const ids = (entries: any[]) => entries.map((entry) => entry.id);
    expect(ids(returns).sort()).toEqual(Object.keys(order.returns).sort());
    expect([ids(amendments), ids(shipments)]).toEqual([order.amendments, order.shipments].map(Object.keys));
  };
  await Promise.all(Object.entries(world.orders).map(compareOrder));
  const items = levels.filter(({ sku }) => sku === 'a');
  const sums = ['available', 'held', 'onHand', 'sellable'].map((field) => [
    field,
    sum(items.map((item) => item[field])),
  ]);
  expect(plain(await shop.total({ sku: 'a' }))).toEqual(plain({ sku: 'a', ...Object.fromEntries(sums), items }));
  for (const { lines, from, split, shipLater } of sent.filter((command) => command.from).slice(-3)) {
    const cart = { lines: lines.map(({ ownerLimit, ...line }: any) => line), from, split, shipLater };
    expect(plain(await shop.check(cart)), JSON.stringify(cart)).toEqual(plain(check(world, cart)));
  }
}

/** The same for worlds that differ only in the order in which their keys were added. */
const fingerprint = (world: World): string =>
  JSON.stringify(Object.values(world).map((table) => Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1))));

async function matchingLedgers(shop: Shop, worlds: World[]): Promise<World[]> {
  const observed = await observedLedgers(shop);
  const matching = worlds.filter((world) => isDeepStrictEqual(observed, expectedLedgers(world)));
  if (matching.length === 0) expect(observed).toEqual(expectedLedgers(worlds[0] as World));
  return matching;
}
