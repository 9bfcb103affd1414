import { adjust } from './adjust.js';
import { amend } from './amend.js';
import { cancel } from './cancel.js';
import { configure } from './configure.js';
import { confirm } from './confirm.js';
import { count } from './count.js';
import { deduct } from './deduct.js';
import { giveBack } from './give-back.js';
import type { INTERNAL_COMMANDS } from './internal.js';
import { ship } from './ship.js';

/** Every command that users can send. Its name here is its method, and its `type` in a batch. */
export const COMMANDS = {
  /** Adds to or takes from what is available, and creates items that are new. */
  adjust,
  /** Sets what is on hand, and creates items that are new. */
  count,
  /** Sets floors and low marks, and creates items that are new. */
  configure,
  /** Takes all the lines or none. */
  deduct,
  /** Changes a deduction's lines or restarts its hold. A refusal leaves it as it was. */
  amend,
  /** Turns a hold into a sale. */
  confirm,
  /** Takes held units of a confirmed `shipLater` deduction off the shelf. */
  ship,
  /** Gives back all that is still out. If the deduction has not arrived yet, it will be refused. */
  cancel,
  /** Returns part or all of a deduction. */
  giveBack,
};

export type Commands = typeof COMMANDS;
export type CommandType = keyof Commands;
export const COMMAND_TYPES = Object.keys(COMMANDS) as CommandType[];

export const isCommandType = (type: unknown): type is CommandType =>
  typeof type === 'string' && Object.hasOwn(COMMANDS, type);

export type Requests = { [Type in keyof Commands]: Parameters<Commands[Type]['parse']>[0] };
export type Results = { [Type in keyof Commands]: ReturnType<Commands[Type]['decide']> };

type Every = Commands & typeof INTERNAL_COMMANDS;

/** A parsed command. One whose `type` is not its name in the table would be `never`, and its use would not compile. */
export type Command = { [Type in keyof Every]: Parameters<Every[Type]['decide']>[1] & { type: Type } }[keyof Every];
