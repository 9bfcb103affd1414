import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { circlesAmong } from './import-graph.js';

/** From the top down. */
const LAYERS = [
  ['cli'],
  ['http', 'client', 'testing'],
  ['files', 'race', 'sync'],
  ['engine'],
  ['store', 'cache', 'rows'],
  ['db'],
  ['rules'],
];

const depthOf = (folder: string) => LAYERS.findIndex((layer) => layer.includes(folder));
const sources = readdirSync('src', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts') && path !== 'index.ts')
  .map((path) => ({ path, folder: path.split('/')[0], text: readFileSync(join('src', path), 'utf8') }));
const imports = sources.flatMap(({ path, folder, text }) =>
  [...text.matchAll(/(?:from |import\(?\s*)'(\.[^']+)\.js'/g)]
    .map(([, target]) => ({ path, from: folder, to: join(dirname(path), target).split('/')[0] }))
    .filter(({ from, to }) => from !== to),
);

test('imports point down the layout', () => {
  expect(sources.filter(({ folder }) => depthOf(folder) < 0).map(({ path }) => path)).toEqual([]);
  expect(imports).toContainEqual(expect.objectContaining({ from: 'engine', to: 'store' }));
  expect(imports.filter(({ from, to }) => depthOf(to) <= depthOf(from))).toEqual([]);
});

test('no file imports itself by way of others, even for a type', () => {
  const made: Record<string, string[]> = { a: ['b', 'c'], b: ['c'], c: ['a'] };
  expect(circlesAmong(['a'], (name) => made[name])).toEqual(['a > b > c > a']);
  expect(circlesAmong(sources.map(({ path }) => join('src', path)))).toEqual([]);
});

test('the client imports only the rules', () => {
  expect(imports.filter(({ from, to }) => from === 'client' && to !== 'rules')).toEqual([]);
});

test('the rules have no I/O and no clock', () => {
  const impure = /Date\.now|new Date\(\)|performance\.|process\.|Math\.random|setTimeout|\bawait |'node:(?!crypto)/;
  expect(sources.filter(({ folder, text }) => folder === 'rules' && impure.test(text)).map(({ path }) => path)).toEqual(
    [],
  );
});
