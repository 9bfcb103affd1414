import type { Commands, CommandType, Requests, Results } from './commands/index.js';
import type {
  CheckRequest,
  EventsRequest,
  ForgetOwnerRequest,
  GetDeductionRequest,
  GetRequest,
  HistoryRequest,
  ListDeductionsRequest,
  ListRequest,
  TotalRequest,
} from './requests.js';
import type {
  BatchResult,
  CheckResult,
  Deduction,
  DeductionWithReturns,
  Erasure,
  EventPage,
  HistoryPage,
  Item,
  Page,
  Total,
} from './results.js';

export type { AdjustRequest } from './commands/adjust.js';
export type { AmendRequest } from './commands/amend.js';
export type { CancelRequest } from './commands/cancel.js';
export type { ConfigureLine, ConfigureRequest } from './commands/configure.js';
export type { ConfirmRequest } from './commands/confirm.js';
export type { CountLine, CountRequest } from './commands/count.js';
export type { DeductRequest } from './commands/deduct.js';
export type { GiveBackRequest } from './commands/give-back.js';
export type { ShipRequest } from './commands/ship.js';
export type { DeductLine } from './shared/cart.js';
export type { CommandType, Requests };

export type BatchCommand = { [Type in CommandType]: { type: Type } & Requests[Type] }[CommandType];

export interface BatchRequest {
  commands: readonly BatchCommand[];
}

/** A call that is given up throws `unavailable` if nothing was done, and `outcome_unknown` if something may have been. */
export interface CallOptions {
  /** How long the call may take, from now. */
  deadlineMs?: number;
  signal?: AbortSignal;
}

/** A method for each command. */
export type StockCommands<Options = CallOptions> = {
  [Type in keyof Commands]: (request: Requests[Type], options?: Options) => Promise<Results[Type]>;
};

export interface StockReads {
  get(request: GetRequest, options?: CallOptions): Promise<Item | undefined>;
  /** A SKU's sums over its locations, with their items, from one snapshot. */
  total(request: TotalRequest, options?: CallOptions): Promise<Total | undefined>;
  /** Items in the byte order of SKU, then location. */
  list(request?: ListRequest, options?: CallOptions): Promise<Page<Item>>;
  history(request: HistoryRequest, options?: CallOptions): Promise<HistoryPage | undefined>;
  getDeduction(request: GetDeductionRequest, options?: CallOptions): Promise<DeductionWithReturns | undefined>;
  /** Deductions in the order of `createdAt`. A page may be short, or empty, and still have a `next`. */
  listDeductions(request?: ListDeductionsRequest, options?: CallOptions): Promise<Page<Deduction>>;
  /** What has happened after a cursor, in one order for every reader. */
  events(request?: EventsRequest, options?: CallOptions): Promise<EventPage>;
  /** Would this cart fit now? An item that does not exist is a shortage with 0 available. */
  check(request: CheckRequest, options?: CallOptions): Promise<CheckResult>;
}

/** What the library and the HTTP client have in common. */
export interface StockApi extends StockCommands, StockReads {
  /** Runs many commands, each with its own result. Those that share an item or an id run in the order given. */
  batch(request: BatchRequest, options?: CallOptions): Promise<BatchResult>;
  /** Removes an owner's name from every table, with their totals and their deductions' metadata. Stock does not move. */
  forgetOwner(request: ForgetOwnerRequest, options?: CallOptions): Promise<Erasure>;
  /** Finishes the calls that were accepted, then lets go of the connections. */
  close(): Promise<void>;
}
