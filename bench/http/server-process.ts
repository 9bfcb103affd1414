import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export interface Server {
  url: string;
  /** The most memory that the process has had resident. Linux only. */
  peakRssMb(): number;
}

export const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** Runs a Node program that prints `{"url": ...}` once it listens, for as long as `use` takes. */
export async function withServer<Result>(args: string[], use: (server: Server) => Promise<Result>): Promise<Result> {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const peakRssMb = (): number =>
    Math.round((Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6);
  try {
    for await (const line of createInterface(child.stdout)) return await use({ url: JSON.parse(line).url, peakRssMb });
    throw new Error(`${args.join(' ')} ended before it listened`);
  } finally {
    child.kill();
    await exited;
  }
}

export async function withSqlite<Result>(use: (url: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'lastunit-bench-'));
  try {
    return await use(`sqlite:${join(folder, 'stock.db')}`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const STOCKING = { id: 'stocking', lines: [{ sku: 'hot', delta: 1e12 }] };

/** `lastunit serve` with its defaults, on a new SQLite file that has plenty of the SKU `hot`. */
export function withService<Result>(
  use: (server: Server) => Promise<Result>,
  checkout = beside('../..'),
): Promise<Result> {
  const serve = [join(checkout, 'dist/cli/main.js'), 'serve', '--port', '0', '--json', '--log-level', 'error'];
  return withSqlite((db) =>
    withServer([...serve, '--db', db], async (server) => {
      await fetch(`${server.url}/v1/adjustments`, { method: 'POST', body: JSON.stringify(STOCKING) });
      return use(server);
    }),
  );
}

export async function unitsSold({ url }: Server): Promise<number> {
  const { version } = (await (await fetch(`${url}/v1/stock/hot`)).json()) as { version: number };
  return version - 1;
}
