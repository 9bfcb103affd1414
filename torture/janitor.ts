import { type ChildProcess, execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporaryDir } from '../test/servers/index.js';
import type { Backend } from './backends/backend.js';
import type { Archived, Audit, History } from './checker/history.js';
import type { Shop } from './client.js';
import type { Random } from './random.js';

const UNHURRIED_MS = 60_000;

/** Runs the upkeep commands as an operator's schedule would, each in a process of its own, and kills some half way. */
export class Janitor {
  private readonly archive: string;
  private readonly running = new Set<ChildProcess>();
  private outage: Promise<unknown> | undefined;

  constructor(
    private readonly program: string,
    private readonly backend: Backend,
    private readonly history: History,
  ) {
    this.archive = join(backend.sharedDisk?.dir ?? temporaryDir('archive'), 'pruned.jsonl');
  }

  /** Kills the runs that are under way, and starts none until `meanwhile` is over. */
  async whileDown(meanwhile: () => Promise<unknown>): Promise<void> {
    const exits = [...this.running].map((child) => child.kill('SIGKILL') && once(child, 'exit'));
    this.outage = Promise.all(exits).then(meanwhile);
    await this.outage;
  }

  async keepAuditing(shop: Shop, random: Random): Promise<void> {
    while (shop.open) {
      await this.audit();
      await sleep(random.between(200, 3000));
    }
  }

  /** The ages are far too short for a shop, so that pruning meets orders which are still being changed and repeated. */
  async keepPruning(shop: Shop, random: Random): Promise<void> {
    while (shop.open) {
      const { tries } = this.history;
      const owners = tries.slice(-200).flatMap(({ command }) => ('owner' in command ? [String(command.owner)] : []));
      const lifeMs = random.percent(50) ? random.between(500, 3000) : UNHURRIED_MS;
      if (owners.length > 0 && random.percent(40)) await this.run(['forget', random.pick(owners)], lifeMs);
      else await this.run(['prune', '--older-than', `${random.between(0, 3)}s`, '--archive', this.archive], lifeMs);
    }
  }

  /** False if it gave no report, as when the database is away. */
  async audit(): Promise<boolean> {
    const report = await this.run(['audit', '--repair'], UNHURRIED_MS);
    const audit: Audit | undefined = report.includes('"problems"') ? JSON.parse(report) : undefined;
    if (audit) this.history.audits.push(audit);
    return audit !== undefined;
  }

  /** A run that was killed may have left a broken line, whose record follows in full. */
  archived(): Archived[] {
    const lines = existsSync(this.archive) ? readFileSync(this.archive, 'utf8').split('\n') : [];
    return lines.flatMap((line) => {
      try {
        return [JSON.parse(line)];
      } catch {
        return [];
      }
    });
  }

  private async run(args: string[], lifeMs: number): Promise<string> {
    await this.outage;
    const line = [this.program, ...args, '--db', this.backend.url, '--json'];
    return new Promise((resolve) => {
      const options = { env: { ...process.env, ...this.backend.env }, timeout: lifeMs, killSignal: 'SIGKILL' } as const;
      const child = execFile(process.execPath, line, options, (_error, stdout) => resolve(stdout));
      this.running.add(child.once('exit', () => this.running.delete(child)));
    });
  }
}
