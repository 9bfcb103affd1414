import { invalid, isObject } from './check.js';
import { COMMAND_TYPES, COMMANDS, type Command, type CommandType, isCommandType } from './commands/index.js';
import { validate } from './validate.js';

/** Validates a request, and copies it into its one canonical form. */
export function parseCommand(type: CommandType, input: unknown): Command {
  return COMMANDS[type].parse(validate(type, input) as never);
}

/** Splits an entry of a batch into its type and its request. */
export function splitBatchCommand(input: unknown): [CommandType, unknown] {
  if (!isObject(input)) throw invalid('', 'must be an object');
  const { type, ...request } = input;
  if (!isCommandType(type)) throw invalid('type', `must be one of ${COMMAND_TYPES.join(', ')}`);
  return [type, request];
}
