import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { until } from './until.js';

/**
 * Stops a process, until SIGCONT. Sending SIGSTOP is not enough: one thread is woken to stop the others, and on a busy
 * machine those go on answering until it gets a core.
 */
export async function suspend(pid: number): Promise<void> {
  process.kill(pid, 'SIGSTOP');
  await until(`process ${pid} to stop`, async () => {
    const { stdout } = await promisify(execFile)('ps', ['-L', '-o', 'state=', '-p', String(pid)]);
    return /^(T\n)+$/.test(stdout);
  });
}
