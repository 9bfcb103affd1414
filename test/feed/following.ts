import type { FeedEvent, FollowOptions, FollowStatus, Stock } from 'lastunit';
import { expect } from 'vitest';
import { until } from '../servers/index.js';
import { open } from '../stock/fixture.js';
import { versions } from './copy.js';

export function following(
  stock: Stock,
  options: Partial<FollowOptions> = {},
  handler = (_: FeedEvent[]): unknown => 0,
) {
  const stop = new AbortController();
  const state = { heard: [] as string[], status: undefined as FollowStatus | undefined };
  const onStatus = (status: FollowStatus) => Object.assign(state, { status });
  const done = stock.follow({ name: 'one', signal: stop.signal, onStatus, ...options }, (events) => {
    state.heard.push(...versions(events));
    return handler(events);
  });
  const hears = (version: string) => until(version, () => state.heard.includes(version));
  return Object.assign(state, { done, hears, stop: () => Promise.all([stop.abort(), done]) });
}

export async function expectOneAtATime(url: string) {
  const [first, second] = [await open(url), await open(url)];
  await first.shop.fill({ X: 10 });
  const leader = following(first.stock);
  await leader.hears('X@1');
  const standby = following(second.stock);
  await until('the standby', () => standby.status?.active === false);
  await second.shop.take('a', { X: 1 });
  await leader.hears('X@2');
  await leader.stop();
  await second.shop.take('b', { X: 1 });
  await standby.hears('X@3');
  expect([leader.heard, standby.heard]).toEqual([['X@1', 'X@2'], ['X@3']]);
}
