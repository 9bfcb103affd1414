// The places where the simulator looks inside the engine. None changes what the engine does.
import { OptimisticStrategy } from '../../dist/engine/commit/optimistic.js';
import { Plan } from '../../dist/engine/commit/plan.js';
import { Intake } from '../../dist/engine/queue/intake.js';
import type { Command } from '../../dist/rules/decide.js';
import type { Checker, Try } from '../checker/checker.js';
import type { World } from '../world/world.js';

const tries = new WeakMap<Command, Try>();
let sending: Try[] = [];
let round: { world: World; checker: Checker } | undefined;

export function witness(world: World, checker: Checker): void {
  round = { world, checker };
}

/** Makes a call, and notes which of the engine's commands stand for which of these tries. */
export function asTries<Answer>(attempts: Try[], call: () => Answer): Answer {
  sending = attempts;
  try {
    return call();
  } finally {
    sending = [];
  }
}

function before<Of extends object, Given extends unknown[]>(
  prototype: Of,
  method: string,
  look: (self: Of, ...given: Given) => void,
): void {
  const original = Reflect.get(prototype as object, method);
  if (!original) throw new Error(`${prototype.constructor.name} has no ${method}. Update simulator/cluster/witness.ts`);
  Reflect.set(prototype, method, function (this: Of, ...given: Given): unknown {
    look(this, ...given);
    return original.apply(this, given);
  });
}

before(Intake.prototype, 'enqueue', (_intake, commands: Command[]) => {
  for (const [at, attempt] of sending.entries()) if (commands[at]) tries.set(commands[at], attempt);
});

before(Plan.prototype, 'send', ({ transaction, unit, decided, commit }) => {
  round?.world.tally.paths.add(transaction.unverified ? 'a commit from remembered rows' : 'a commit under locks');
  if (transaction.unverified && decided.some(([{ command }]) => command.type === 'confirm'))
    round?.world.tally.paths.add('a commit from remembered holds');
  round?.checker.claims.set(commit.id, {
    nowMs: unit.nowMs,
    decided: decided.map(([{ command }, outcome]) => ({
      attempt: tries.get(command),
      deductionId: 'deductionId' in command ? command.deductionId : undefined,
      answer: 'ok' in outcome ? outcome : { ok: false, code: outcome.code },
    })),
  });
});

before(OptimisticStrategy.prototype, 'beginAfter', () =>
  round?.world.tally.paths.add('a batch is taken while another commits'),
);

before(OptimisticStrategy.prototype, 'inStages', () =>
  round?.world.tally.paths.add('rows are checked while a batch is decided'),
);
