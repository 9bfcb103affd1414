import type { Command } from 'commander';
import { addAdjust } from './adjust.js';
import { addAmend } from './amend.js';
import { addCancel } from './cancel.js';
import { addCheck } from './check.js';
import { addConfigure } from './configure.js';
import { addConfirm } from './confirm.js';
import { addCount } from './count.js';
import { addDeduct } from './deduct.js';
import { addDeduction } from './deduction.js';
import { addReturn } from './return.js';
import { addShip } from './ship.js';
import { addTotal } from './total.js';

/** In the order of the help, which is that of an order's life. */
export function addStockCommands(program: Command): void {
  const reads = [addTotal, addCheck, addDeduction];
  const changes = [addAdjust, addCount, addConfigure, addDeduct, addAmend, addConfirm, addShip, addCancel, addReturn];
  for (const add of [...reads, ...changes]) add(program);
}
