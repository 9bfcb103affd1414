// Module hooks that change the built engine as it is loaded. The files stay as they are.
import type { InitializeHook, LoadHook } from 'node:module';
import type { Plant } from './plants.js';

const DIST = new URL('../../dist/', import.meta.url).href;
let plant: Plant;

export const initialize: InitializeHook<Plant> = (given) => {
  plant = given;
};

export const load: LoadHook = async (url, context, nextLoad) => {
  const loaded = await nextLoad(url, context);
  for (const [file, text, replacement] of plant.patches) {
    if (url !== DIST + file) continue;
    const code = Buffer.from(loaded.source as Uint8Array).toString();
    const times = code.split(text).length - 1;
    if (times !== 1) throw new Error(`dist/${file} has "${text}" ${times} times. Update the plant "${plant.name}"`);
    loaded.source = code.replace(text, replacement);
  }
  return loaded;
};
