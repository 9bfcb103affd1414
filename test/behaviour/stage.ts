import { setTimeout as sleep } from 'node:timers/promises';
import type { StockApi } from 'lastunit';
import { test } from 'vitest';
import { type Shop, shopOn } from './shop.js';
import type { OpenWay, Way } from './way.js';

export interface Scene {
  shop: Shop;
  /** The same names, through another engine. */
  rival: Shop;
  /** The two by turns. */
  either(index: number): Shop;
  /** With no scope added to names. */
  raw: StockApi;
  serialGaps: boolean;
  /** Fresh names on the same database. */
  another(): Scene;
}

/** Declares a test, which is given names of its own on the way's database. */
export type Check = (name: string, body: (scene: Scene) => Promise<void>) => void;

/** A hold of one second began before its answer came, so by any clock it is over after this. */
export const lapse = () => sleep(1020);

let scenes = 0;

export function sceneOn(way: Way, opened: OpenWay): Scene {
  const scope = `t${++scenes}:`;
  const [shop, rival] = [shopOn(opened.stock, scope), shopOn(opened.rival, scope)];
  const either = (index: number): Shop => (index % 2 === 0 ? shop : rival);
  return {
    shop,
    rival,
    either,
    raw: opened.stock,
    serialGaps: way.serialGaps ?? false,
    another: () => sceneOn(way, opened),
  };
}

export const checker =
  (scene: () => Scene): Check =>
  (name, body) =>
    test(name, () => body(scene()));
