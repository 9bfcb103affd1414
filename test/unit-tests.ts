import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { importsOf } from './import-graph.js';

const HARNESS = join('test', 'servers');

/** How a test gets a server or another process. */
const REACHES_OUT = /\b(serverKinds|canRun|start[A-Z]\w*|releaseBuild)\b|node:child_process/;

function staysInProcess(path: string): boolean {
  // A set's loop also visits what is added during it.
  const files = new Set([path]);
  for (const file of files) {
    const imports = readFileSync(file, 'utf8').match(/^import [^;]*;/gm) ?? [];
    if (imports.some((statement) => REACHES_OUT.test(statement))) return false;
    for (const helper of importsOf(file))
      if (helper.startsWith('test') && !helper.startsWith(HARNESS)) files.add(helper);
  }
  return true;
}

/** The test files that ask for no server and no process, themselves or through a helper. SQLite needs neither. */
export function unitTests(): string[] {
  return readdirSync('test', { recursive: true, encoding: 'utf8' })
    .map((path) => join('test', path))
    .filter((path) => path.endsWith('.test.ts') && staysInProcess(path));
}
