// Planning a command's statements costs the server more than running them, and much of it is done under the item's lock.
// So they are prepared on a caller's connection too, once it has proved to be no pooler's.
import type { Result } from '../connection.js';
import type { Plans } from '../postgres/pipeline.js';
import { BACKEND_PID, isDirect } from '../postgres/pooled.js';
import type { Sql } from '../sql.js';

/** A caller's session allows scans. One that was planned while a table was small must not last until it is large. */
const PLAN_AGE_MS_MAX = 1000;

export const NO_SUCH_STATEMENT = '26000';

/** What is prepared on one caller's connection. */
export class KeptPlans {
  private static readonly all = new WeakMap<object, KeptPlans>();
  plans: Plans | undefined;
  private madeMs = 0;
  private isRuledOut = false;

  private constructor(private readonly client: object) {}

  static on(client: object): KeptPlans {
    const kept = KeptPlans.all.get(client) ?? new KeptPlans(client);
    KeptPlans.all.set(client, kept);
    return kept;
  }

  /**
   * What each command starts with. It is prepared like the rest, so after a `DISCARD ALL` it is the one to fail, while
   * the command has done nothing yet.
   */
  opening(): Sql[] {
    if (this.plans && performance.now() - this.madeMs > PLAN_AGE_MS_MAX) this.start();
    return this.isRuledOut ? [] : [BACKEND_PID];
  }

  opened(result: Result): void {
    if (!isDirect(this.client, result)) this.ruleOut();
    else if (!this.plans) this.start();
  }

  ruleOut(): void {
    [this.plans, this.isRuledOut] = [undefined, true];
  }

  private start(): void {
    [this.plans, this.madeMs] = [new Map(), performance.now()];
  }
}
