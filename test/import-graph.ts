import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const SPECIFIER = /(?:from |import\(?\s*)'(\.[^']+)\.js'/g;

/** The project's TypeScript files that a file imports, for their types or their values, at once or later. */
export function importsOf(path: string): string[] {
  const targets = [...readFileSync(path, 'utf8').matchAll(SPECIFIER)].map(([, to]) => join(dirname(path), `${to}.ts`));
  return [...new Set(targets)].filter(existsSync);
}

/** One circle for each import that closes one, as in `a.ts > b.ts > a.ts`. */
export function circlesAmong(paths: string[], targetsOf: (path: string) => string[] = importsOf): string[] {
  const circles: string[] = [];
  const seen = new Set<string>();
  const visit = (path: string, trail: string[]): void => {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(' > '));
    if (seen.has(path)) return;
    seen.add(path);
    for (const target of targetsOf(path)) visit(target, [...trail, path]);
  };
  for (const path of paths) visit(path, []);
  return circles;
}
