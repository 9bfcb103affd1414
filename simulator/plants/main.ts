// Runs the simulator with each planted bug, or those named, and fails unless it is caught under the expected name.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { table } from '../../torture/report.js';
import { PLANTS } from './plants.js';

const SIMULATOR = fileURLToPath(new URL('../main.ts', import.meta.url));

const only = process.argv.slice(2);
const chosen = only.length > 0 ? PLANTS.filter(({ name }) => only.includes(name)) : PLANTS;
if (chosen.length < only.length) throw new Error(`The planted bugs are: ${PLANTS.map(({ name }) => name).join(', ')}`);

const rows = chosen.map(({ name, rule }) => {
  const run = [...process.execArgv, SIMULATOR, '--seed', '1', '--faults', '6000', '--plant', name];
  const { stdout, stderr } = spawnSync(process.execPath, run, { encoding: 'utf8' });
  const [, found, round = ''] = /^FAILED as `(.+?)` in round (\d+)/.exec(stdout) ?? [];
  const caught = found === rule;
  console.error(`${name}: ${caught ? 'caught' : `MISSED. The run said: ${stdout}${stderr}`}`);
  if (!caught) process.exitCode = 1;
  return [name, caught ? `\`${rule}\`` : 'MISSED', round];
});
console.log(table(['Planted bug', 'Caught as', 'In round'], rows));
