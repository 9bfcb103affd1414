#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../db/failure.js';
import { LastunitError } from '../rules/errors.js';
import { addAudit } from './audit.js';
import { addDeductions } from './deductions.js';
import { addEvents } from './events.js';
import { EXIT, exitStatusOf } from './exit.js';
import { addExport } from './export.js';
import { addForget } from './forget.js';
import { addGet } from './get.js';
import { addHistory } from './history.js';
import { addImport } from './import.js';
import { addList } from './list.js';
import { addMigrate } from './migrate.js';
import { wantsJson } from './options.js';
import { addPrune } from './prune.js';
import { addRace } from './race.js';
import { addReplay } from './replay.js';
import { addServe } from './serve.js';
import { addStockCommands } from './stock/index.js';
import { addSync } from './sync.js';

const program = new Command('lastunit')
  .description('Keeps counts right under concurrent writes, on the database that you already run')
  .version(createRequire(import.meta.url)('../../package.json').version)
  .exitOverride();

addServe(program);
addImport(program);
addExport(program);
addReplay(program);
addGet(program);
addList(program);
addHistory(program);
addEvents(program);
addDeductions(program);
addStockCommands(program);
addAudit(program);
addPrune(program);
addForget(program);
addMigrate(program);
addSync(program);
addRace(program);

// A reader of the progress or the logs that goes away must not end the work.
process.stderr.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitStatusOf(error);
  if (!(error instanceof CommanderError)) console.error(`lastunit: ${messageOf(error)}`);
  if (process.exitCode !== EXIT.done && wantsJson()) {
    const other = error instanceof CommanderError ? 'invalid_usage' : 'fault';
    const { code, field } = error instanceof LastunitError ? error : { code: other, field: undefined };
    console.log(JSON.stringify({ ok: false, code, message: messageOf(error), field }));
  }
}
