// The door to the behaviour suite's model, which shares nothing with src/. It is untyped, so its types are given here.

export interface Line {
  sku: string;
  location?: string;
  [field: string]: unknown;
}

/** A command as it stands in a batch. */
export interface Command {
  type: 'deduct' | 'confirm' | 'cancel' | 'amend' | 'ship' | 'giveBack' | 'adjust' | 'count' | 'configure';
  id: string;
  deductionId?: string;
  lines?: Line[];
  owner?: string;
  holdSeconds?: number;
  [field: string]: unknown;
}

export interface Answer {
  ok: boolean;
  replayed?: boolean;
  code?: string;
  message?: string;
}

export interface Entry {
  kind: string;
  ref: string;
  available: number;
  held: number;
  numbered?: number;
}

export interface Order {
  state: string;
  owner: string | null;
  lines: { item: string; units: { place: string }[]; numbers: number[] }[];
  returns: object;
  amendments: object;
  shipments: object;
}

export interface Settings {
  floor: number;
  lowAt: number | null;
}

/** Items are named `sku@location`. */
export interface View {
  ledgers: Record<string, Entry[]>;
  settings: Record<string, Settings>;
  orders: Record<string, Order>;
  changes: Record<string, string | undefined>;
}

interface Model {
  apply(view: View, command: Command): Answer;
  expire(view: View, id: string): void;
}

export const model: Model = await import(new URL('../../test/behaviour/model/model.ts', import.meta.url).href);

export const isDone = ({ ok, replayed }: Answer): boolean => ok && !replayed;

export function orderIdOf({ type, id, deductionId }: Command): string | undefined {
  return type === 'deduct' || type === 'confirm' || type === 'cancel' ? id : deductionId;
}

/** Whether an answer has all that the model's has. The model knows no times or wording, nor a refusal's order. */
export function agrees(expected: unknown, actual: unknown, inAnyOrder = false): boolean {
  if (typeof expected !== 'object' || typeof actual !== 'object' || !expected || !actual) return expected === actual;
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return false;
    return expected.every((one, at) =>
      inAnyOrder ? actual.some((other) => agrees(one, other)) : agrees(one, actual[at]),
    );
  }
  const [wanted, given] = [expected, actual] as [Record<string, unknown>, Record<string, unknown>];
  for (const field in wanted) if (!agrees(wanted[field], given[field], wanted.ok === false)) return false;
  return true;
}
