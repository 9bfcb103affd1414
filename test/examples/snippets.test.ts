import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { temporaryDir } from '../servers/index.js';

const run = promisify(execFile);
const snippetsOf = (page: string) =>
  [...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);

test.each([
  ['README.md', /^100\ninsufficient_stock\n$/],
  ['docs/finding.md', /^order-9 2\n$/],
  ['docs/upkeep.md', /^Pruned 0 deductions\n$/],
  ['README.zh-CN.md', /^100\ninsufficient_stock\n$/],
])('the snippets of %s compile and run in a new project', async (page, output) => {
  const cwd = temporaryDir();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(process.cwd(), join(cwd, 'node_modules/lastunit'));
  const tsc = join(process.cwd(), 'node_modules/.bin/tsc');
  let printed = '';
  for (const snippet of snippetsOf(page)) {
    writeFileSync(join(cwd, 'snippet.mts'), snippet);
    await run(tsc, ['--strict', '--module', 'nodenext', '--target', 'es2022', 'snippet.mts'], { cwd });
    printed += (await run(process.execPath, ['snippet.mjs'], { cwd })).stdout;
  }
  expect(snippetsOf(page)).not.toEqual([]);
  expect(printed).toMatch(output);
});

test.each(['checkout', 'coupons', 'events', 'recipes', 'testing', 'transactions'])(
  'the code of docs/%s.md is that of the examples',
  (guide) => {
    const examples = readdirSync('examples', { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => readFileSync(join('examples', name), 'utf8'));
    const snippets = snippetsOf(`docs/${guide}.md`);
    expect(snippets.length).toBeGreaterThan(0);
    expect(snippets.filter((snippet) => !examples.some((example) => example.includes(snippet)))).toEqual([]);
  },
);
