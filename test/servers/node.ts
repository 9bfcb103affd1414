import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { findOnPath, type Program } from './programs.js';

function condaNode(name: string, folder: string, spec: string): Program {
  const root = join(homedir(), '.cache/lastunit', folder);
  return {
    name,
    find: () => [join(root, 'bin/node')].find(existsSync),
    install: `micromamba create -y -q -p '${root}' --override-channels -c conda-forge '${spec}'`,
    installable: findOnPath('micromamba') !== undefined,
  };
}

/** The oldest Node that package.json's `engines` allows. */
export const oldestNode: Program = condaNode('Node 20.19', 'node-20.19', 'nodejs=20.19');

/** The folder is named after the month, so that a machine that is kept takes up new releases. */
export const newestNode: Program = condaNode(
  'The newest Node',
  `node-newest-${new Date().toISOString().slice(0, 'YYYY-MM'.length)}`,
  'nodejs',
);
