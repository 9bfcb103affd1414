import { type BatchRequest, type CallOptions, LastunitError, type Stock } from '../../dist/index.js';
import type { Try } from '../checker/checker.js';
import type { Answer, Command, Line } from '../checker/model.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Process } from '../cluster/process.js';
import { asTries } from '../cluster/witness.js';

const UNDECIDED = ['unavailable', 'overloaded', 'outcome_unknown'];
const TRIES_MAX = 4;

export const isDecided = ({ code }: Answer): boolean => !UNDECIDED.includes(code ?? '');

function answerOf(error: unknown): Answer {
  if (error instanceof LastunitError) return { ok: false, code: error.code, message: error.message };
  return { ok: false, code: 'internal', message: error instanceof Error ? error.stack : String(error) };
}

async function ask(stock: Stock, commands: Command[], options: CallOptions | undefined): Promise<Answer[]> {
  const [lone] = commands.length === 1 ? commands : [];
  if (!lone) return (await stock.batch({ commands } as unknown as BatchRequest, options)).results;
  const { type, ...request } = lone;
  return [await stock[type](request as never, options)];
}

/** Calls the processes as docs/guarantees.md tells a caller to, and shows the checker all that is sent and heard. */
export class Callers {
  /** Commands that have been sent, with their repeats. */
  sent = 0;

  constructor(private readonly cluster: Cluster) {}

  /** One call: of the command's own method, or of `batch` for several. */
  once(process: Process, commands: Command[], options?: CallOptions): Promise<Answer[]> {
    const { world, checker } = this.cluster;
    this.sent += commands.length;
    const call = async (stock: Stock): Promise<Answer[]> => {
      const attempts = commands.map((command) => checker.sending(command));
      world.note(process.name, 'is asked', () => commands);
      const answers = await asTries(attempts, () => ask(stock, commands, options)).catch((error: unknown) =>
        commands.map(() => answerOf(error)),
      );
      for (const [at, answer] of answers.entries()) this.heard(process, attempts[at] as Try, answer);
      return answers;
    };
    return process.call(call).catch((error: unknown) => commands.map(() => answerOf(error)));
  }

  /** Sends again whatever is not decided. It may give up, and then cancels the deductions. */
  async persist(commands: Command[], place?: number): Promise<void> {
    const { random, clock } = this.cluster.world;
    let open = commands;
    for (let tries = 0; open.length > 0 && tries < TRIES_MAX; tries++) {
      const options = random.chance(0.1) ? { deadlineMs: random.delay(1, 500) } : undefined;
      const answers = await this.once(this.cluster.at(place), open, options);
      open = open.filter((_, at) => !isDecided(answers[at] as Answer));
      if (open.length === 0 || random.chance(0.1)) break;
      await clock.sleep(random.delay(1, 100));
    }
    for (const { type, id } of open)
      if (type === 'deduct') await this.once(this.cluster.at(), [{ type: 'cancel', id }]);
  }

  async read(item: Line): Promise<void> {
    const { world, checker } = this.cluster;
    const read = async (stock: Stock): Promise<void> => {
      const fromStep = checker.timeline.step;
      checker.read(`${item.sku}@${item.location}`, fromStep, await stock.get(item));
    };
    const failure = await this.cluster.at().call(read).catch(answerOf);
    if (failure && isDecided(failure)) world.fail('false answer', `A read failed: ${failure.message}`);
  }

  private heard(process: Process, attempt: Try, answer: Answer): void {
    const { world, checker } = this.cluster;
    const outcome = answer.code ?? (answer.replayed ? 'replayed' : `${attempt.command.type} done`);
    world.tally.answers.add(outcome);
    world.note(process.name, outcome, () => [attempt.command.type, attempt.command.id]);
    checker.answered(attempt, answer);
  }
}
