import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryDir } from './reaper.js';

const CHECKOUT = fileURLToPath(new URL('../../', import.meta.url));

/** In a file of dist/, replaces text that must occur exactly once. */
export type Patch = [file: string, text: string, replacement: string];

/** The directory of a scratch copy of the build. `source` says where to mend a patch that no longer applies. */
export function patchedBuild(patches: Patch[], source: string): string {
  const root = temporaryDir('patched');
  for (const path of ['dist', 'package.json']) cpSync(join(CHECKOUT, path), join(root, path), { recursive: true });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(root, 'node_modules'));
  for (const [file, text, replacement] of patches) {
    const path = join(root, 'dist', file);
    const code = readFileSync(path, 'utf8');
    const times = code.split(text).length - 1;
    if (times !== 1) throw new Error(`dist/${file} has "${text}" ${times} times. Update ${source}`);
    writeFileSync(path, code.replace(text, replacement));
  }
  return root;
}
