// Holds every commit and every answer against the model.
//
// The engine says which commands a transaction carries, and in what order. Nothing else is taken on trust: when the
// database commits that transaction, the model runs those commands, and must reach the same answers and the same rows.
import type { Server } from '../database/server.js';
import type { Transaction } from '../database/storage.js';
import type { Rule, World } from '../world/world.js';
import { type Answer, agrees, type Command, isDone, orderIdOf } from './model.js';
import { deductionProblem, itemProblem, ledgerProblem } from './rows.js';
import { itemOf, type Level, Timeline } from './timeline.js';

/** One sending of one command. */
export interface Try {
  command: Command;
  /** Its answer must be true of this step or a later one. */
  fromStep: number;
  /** Where the engine last decided it, which is the first place to look. */
  decidedStep?: number;
  /** The model's answer, once a commit has carried it out. */
  done?: Answer;
  heard?: Answer;
}

/** What the engine says of a transaction. A command of its own, such as an expiry, has no try. */
export interface Claim {
  nowMs: number;
  decided: { attempt: Try | undefined; deductionId: string | undefined; answer: Answer }[];
}

const NOTHING_DONE = ['unavailable', 'overloaded'];

/** What it is called when the engine does what the model refuses. */
const BREACHES: Record<string, Rule> = {
  insufficient_stock: 'oversold',
  owner_limit: 'oversold',
  exceeds_deducted: 'over-returned',
  exceeds_held: 'over-shipped',
  not_confirmed: 'over-shipped',
};

const show = JSON.stringify;

export class Checker {
  readonly timeline = new Timeline();
  /** By commit id. */
  readonly claims = new Map<string, Claim>();
  /** The versions at which a commit left an item. The feed must tell of each. */
  readonly published = new WeakSet<Level>();
  private readonly world: World;

  constructor(private readonly server: Server) {
    this.world = server.world;
    server.onCommit = (transaction) => this.committed(transaction);
  }

  sending(command: Command): Try {
    return { command, fromStep: this.timeline.step };
  }

  answered(attempt: Try, answer: Answer): void {
    const { command, done, fromStep } = attempt;
    const { timeline } = this;
    attempt.heard = answer;
    const fail = (rule: Rule, problem: string): void =>
      this.world.fail(rule, `${show(command)} was answered ${show(answer)}, ${problem}`);
    const isTrueAt = (step: number): boolean =>
      agrees(timeline.ask(command, step), answer) || agrees(timeline.askBeforeCancel(command, step, fromStep), answer);
    if (answer.code === 'outcome_unknown') return;
    if (NOTHING_DONE.includes(answer.code ?? '')) {
      if (done) fail('unasked', 'but it is committed');
    } else if (isDone(answer)) {
      if (!done) fail('lost', 'but it is not committed');
      else if (!agrees(done, answer)) fail('false answer', `but what was committed is ${show(done)}`);
    } else if (!this.atSomeStep(fromStep, isTrueAt, attempt.decidedStep)) {
      const rule = answer.code === 'insufficient_stock' ? 'false shortage' : 'false answer';
      fail(rule, `which was never true during the call. Now it would be ${show(timeline.ask(command, timeline.step))}`);
    }
  }

  /** For an exact read of an item, which began at a step. */
  read(item: string, fromStep: number, found: object | undefined): void {
    const isTrueAt = (step: number): boolean => {
      const level = this.timeline.levelsAt(step).get(item);
      return agrees(level && itemOf(level), found);
    };
    if (!this.atSomeStep(fromStep, isTrueAt))
      this.world.fail('false answer', `${item} was read as ${show(found)}, which it never was during the call`);
  }

  /** Gives the way to take the tables and the model back to this moment. */
  backUp(): () => void {
    const [restoreRows, { step }] = [this.server.storage.backUp(), this.timeline];
    return () => {
      restoreRows();
      this.timeline.restore(step);
    };
  }

  private atSomeStep(fromStep: number, isTrueAt: (step: number) => boolean, likely = -1): boolean {
    if (likely >= fromStep && isTrueAt(likely)) return true;
    for (let step = this.timeline.step; step >= fromStep; step--) if (isTrueAt(step)) return true;
    return false;
  }

  private committed(transaction: Transaction): void {
    const { timeline, server } = this;
    const { writes } = transaction;
    const before = timeline.levelsAt();
    const orderIds = new Set(writes.get('deductions')?.keys());
    for (const [id, row] of writes.get('outbox') ?? []) {
      // A row with no body is a fence, and stands for a commit that never landed.
      const claim = row?.body ? this.claims.get(id) : undefined;
      if (row && !row.body) this.world.tally.paths.add('a commit in doubt is fenced off');
      if (!claim) continue;
      for (const { attempt, deductionId, answer } of claim.decided) {
        // Another order that reuses a hold's id leaves the hold alone, so a later command must have released it.
        const isStranger = attempt?.command.type === 'deduct' && answer.code === 'id_reused';
        if (deductionId !== undefined && !isStranger && writes.get('deductions')?.get(deductionId)?.state === 'expired')
          this.expireIfDue(deductionId, claim.nowMs);
        if (!attempt) continue;
        attempt.decidedStep = timeline.step;
        if (!isDone(answer)) continue;
        this.carryOut(attempt, answer, claim.nowMs);
        if (deductionId !== undefined) orderIds.add(deductionId);
      }
    }
    if (before === timeline.levelsAt() && !writes.has('items') && !writes.has('movements') && orderIds.size === 0)
      return;
    const after = timeline.levelsAt();
    for (const level of after.values()) this.published.add(level);
    let problem = itemProblem(server.storage, after) ?? ledgerProblem(transaction, before, after);
    for (const id of orderIds) problem ??= deductionProblem(server.storage, timeline, id);
    if (problem) this.world.fail('chain', problem);
  }

  private expireIfDue(id: string, nowMs: number): void {
    if (this.isOverdue(id, nowMs)) this.timeline.expire(id);
  }

  private isOverdue(id: string | undefined, nowMs: number): boolean {
    const state = id === undefined ? undefined : this.timeline.orderAt(id);
    return state?.order.state === 'held' && state.expiresMs <= nowMs;
  }

  private carryOut(attempt: Try, answer: Answer, nowMs: number): void {
    const { command, heard } = attempt;
    const fail = (rule: Rule, problem: string): void =>
      this.world.fail(rule, `${show(command)} was committed ${problem}`);
    if (heard && heard.code !== 'outcome_unknown') fail('unasked', `after it was answered ${show(heard)}`);
    if (this.isOverdue(orderIdOf(command), nowMs)) fail('false answer', 'after its hold had run out');
    const done = this.timeline.run(command, nowMs);
    [attempt.done, attempt.fromStep] = [done, this.timeline.step];
    if (agrees(done, answer)) return;
    const rule = done.replayed ? 'twice' : (BREACHES[done.code ?? ''] ?? 'false answer');
    fail(rule, `as ${show(answer)}, where the model says ${show(done)}`);
  }
}
