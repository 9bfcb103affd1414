import type { ObjectSchema } from '../fields.js';
import type { Footprint, LockSet } from '../lock-set.js';
import type { DeductionRecord } from '../records.js';
import type { ChangeResult, DeductionResult } from '../results.js';
import type { UnitOfWork } from '../unit-of-work.js';

export type Decision = ChangeResult | DeductionResult;

/** How the engine runs a command. */
export interface Behaviour<Command, Result extends Decision = Decision> {
  /** Adds the rows that the command itself names. */
  lock(command: Command, locks: LockSet): void;
  /**
   * For a command on a stored deduction that is held or confirmed: the further rows that it may change. The request
   * does not name them, so the engine learns them from the deduction, locks them, and reads the deduction again.
   */
  footprint?(command: Command, deduction: DeductionRecord): Footprint | undefined;
  /** Applies the command. A refusal changes nothing, but for expiring a hold that was overdue. */
  decide(unit: UnitOfWork, command: Command): Result;
}

/** All about one command that users can send. The library, the client, the routes and OpenAPI are made from these. */
export interface CommandDefinition<Request, Command, Result extends Decision> extends Behaviour<Command, Result> {
  summary: string;
  /** The least role whose token may send it. */
  role: 'write' | 'admin';
  route: {
    path: string;
    /** The field of the request that the path carries. */
    pathField?: keyof Request & string;
    /** It stores something under its own `id`, so its first success is 201. */
    creates?: boolean;
    /** A body, for the documentation. */
    example?: Partial<Request>;
  };
  /** The name of its success in the OpenAPI document. */
  answer: [Result] extends [DeductionResult] ? 'DeductionSuccess' : 'Success';
  schema: ObjectSchema;
  /** Copies a request that fits the schema into its one canonical form, and refuses what a schema cannot. */
  parse(request: Request): Command;
}
