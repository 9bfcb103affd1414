import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { databaseKinds, runSql, serverKinds, until } from '../servers/index.js';
import { begin, ending, forbid, open, stocked } from '../stock/fixture.js';
import { startPeers } from '../stock/peer.js';
import { allEvents, allItems, brief, copyFrom, versions } from './copy.js';

describe.each(databaseKinds)('the feed on %s', (kind) => {
  test('tells of each step, and of what it made of the item', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 5 });
    await stock.configure({ id: 'low', lines: [{ sku: 'X', lowAt: 2 }] });
    await shop.take('a', { X: 3 });
    await shop.take('a', { X: 3 });
    await shop.take('too many', { X: 3 });
    await stock.deduct({ id: 'hold', owner: 'a name', holdSeconds: 1, lines: [{ sku: 'X', quantity: 2 }] });
    const { items, next } = await stock.events();
    expect(items.slice(0, 7).map(brief)).toEqual([
      'item.changed X 5',
      'item.restocked X 5',
      'item.changed X 5',
      'item.changed X 2',
      'item.low X 2',
      'item.changed X 0',
      'item.sold_out X 0',
    ]);
    expect(next).toBe(items.at(-1)?.cursor);
    const later = await stock.events({ cursor: items[6].cursor, waitMs: 20_000 });
    expect(later.items.map(brief)).toEqual(['item.changed X 2', 'item.restocked X 2', 'deduction.expired hold']);
    expect(later.items[0]).toMatchObject({ item: await stock.get({ sku: 'X' }) });
    expect(JSON.stringify(await runSql(url, 'SELECT * FROM lastunit_events'))).not.toContain('a name');
  });

  test('pages through a large step from any of its events', async () => {
    const { stock } = await stocked(kind, Object.fromEntries(Array.from({ length: 130 }, (_, n) => [`S${n}`, 1])));
    const all = await allEvents(stock);
    expect(all).toHaveLength(260);
    for (const from of [0, 98, 99, 100, 199, 258, 259]) {
      const { items } = await stock.events({ cursor: all[from].cursor, limit: 101 });
      expect(items).toEqual(all.slice(from + 1, from + 102));
    }
  });

  test('shows what a transaction commits, and nothing of what it rolls back', async () => {
    const site = await stocked(kind, { X: 10, Y: 10 });
    const { next: cursor } = await site.stock.events({ cursor: 'now' });
    await site.shop.take('before', { Y: 1 });
    const undone = await begin(site);
    await undone.take('undone', { X: 1 });
    expect(versions(await allEvents(site.stock, cursor))).toEqual(['Y@2']);
    await undone.query('ROLLBACK');
    const kept = await begin(site);
    await kept.take('first', { X: 2 });
    await kept.take('second', { X: 3 });
    await kept.query('COMMIT');
    expect((await allEvents(site.stock, cursor)).map(brief).slice(1)).toEqual(['item.changed X 8', 'item.changed X 5']);
  });

  test('drops old events, says so to a reader who missed them, and numbers on', async () => {
    // This process's own first round of dropping may still be under way when the events are aged.
    const { url, stock, shop } = await stocked(kind, { X: 10 }, { eventDays: 30 });
    await shop.take('a', { X: 1 });
    const [first, , last] = await allEvents(stock);
    await runSql(url, 'UPDATE lastunit_events SET at_ms = at_ms - 8 * 86400000');
    // Closing waits for the first round of dropping, and the second process goes by what the first was told.
    for (const eventDays of [9, undefined]) await (await open(url, { eventDays })).stock.close();
    expect(await allEvents(stock)).toHaveLength(3);
    await (await open(url, { eventDays: 7 })).stock.close();
    expect(await runSql(url, 'SELECT * FROM lastunit_events')).toEqual([]);
    expect(await stock.events()).toEqual({ items: [], next: last.cursor });

    await shop.take('b', { X: 1 });
    const error = await ending(stock.events({ cursor: first.cursor }));
    expect(error).toMatchObject({ code: 'cursor_expired', message: expect.stringContaining('list the items again') });
    for (const cursor of [undefined, last.cursor]) expect(versions(await allEvents(stock, cursor))).toEqual(['X@3']);
  });

  test('readers that wait hold up neither other reads nor closing, and outlast their deadline', async () => {
    const { stock, shop } = await stocked(kind, { X: 1 });
    const { next: cursor } = await stock.events({ cursor: 'now' });
    const waits = Array.from({ length: 50 }, () => stock.events({ cursor, waitMs: 30_000 }, { deadlineMs: 1 }));
    expect(await shop.available('X')).toBe(1);
    expect(await stock.events({ cursor, waitMs: 100 })).toEqual({ items: [], next: cursor });
    const signal = AbortSignal.timeout(1);
    expect(await ending(stock.events({ cursor, waitMs: 30_000 }, { signal }))).toMatchObject({ code: 'unavailable' });
    const closed = stock.close().then(() => 'closed');
    expect(await Promise.race([closed, sleep(20_000, 'held up', { ref: false })])).toBe('closed');
    for (const page of await Promise.all(waits)) expect(page).toEqual({ items: [], next: cursor });
  });

  test('is the same in every process, while all of them sell and read', async () => {
    const { url, stock } = await stocked(kind, { X: 1000, Y: 1000 });
    const peers = await startPeers(2, url);
    const heard = await Promise.all(
      peers.map(async (peer, index) => {
        const events = [];
        for (let order = 0, cursor: string | undefined; order < 25; order++) {
          await peer.take(`${index}-${order}`, order % 2 ? { X: 1 } : { X: 1, Y: 1 });
          const page = await peer.events({ cursor });
          events.push(...page.items);
          cursor = page.next;
        }
        return events;
      }),
    );
    const all = await allEvents(stock);
    for (const events of heard) expect(events).toEqual(all.slice(0, Math.max(25, events.length)));
    expect(copyFrom(all)).toEqual(await allItems(stock));
  });
});

describe.each(serverKinds)('the outbox on %s', (kind) => {
  test('a transaction that commits late delays nobody, and is not missed', async () => {
    const site = await stocked(kind, { X: 10, Y: 10 });
    const { next: cursor } = await site.stock.events({ cursor: 'now' });
    const late = await begin(site);
    await late.take('late', { X: 1 });
    const waiting = site.stock.events({ cursor, waitMs: 20_000 });
    await site.shop.take('prompt', { Y: 1 });
    const { items, next } = await waiting;
    expect(versions(items)).toEqual(['Y@2']);
    await late.query('COMMIT');
    expect(versions((await site.stock.events({ cursor: next })).items)).toEqual(['X@2']);
  });

  test('empties with no reader, but for the fences of the last day', async () => {
    const { url, stock } = await stocked(kind, { X: 10 });
    const fence = (id: string, hours: number) =>
      `INSERT INTO lastunit_outbox (id, at_ms) VALUES ('${id}', ${Date.now() - hours * 3_600_000})`;
    await runSql(url, fence('00-old', 25), fence('01-young', 23));
    await (await open(url)).stock.close();
    const ids = async () => (await runSql(url, 'SELECT id FROM lastunit_outbox')).map(({ id }) => String(id));
    await until('an empty outbox', async () => (await ids()).length <= 1);
    expect(await ids()).toEqual(['01-young']);
    expect(versions(await allEvents(stock))).toEqual(['X@1']);
  });

  test('a sequencer that cannot write fails ping, while sales go on', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 10 });
    await forbid(url, 'INSERT', 'lastunit_events');
    expect(await shop.take('a', { X: 1 })).toMatchObject({ ok: true });
    const error = await until('a failing ping', () => ending(stock.ping()));
    expect(error.message).toContain('forbidden write');
    expect(await ending(stock.events())).toMatchObject({ message: expect.stringContaining('forbidden write') });
  });
});
