import { type ChildProcess, fork } from 'node:child_process';
import type { Stall } from './stall.js';
import type { Reply, Request } from './worker.js';

const EXIT_WAIT_MS = 5000;

/** A worker process, as its parent sees it. */
export class WorkerHandle {
  private readonly child: ChildProcess;
  private readonly asked = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  private readonly exited: Promise<void>;
  private calls = 0;

  constructor() {
    // Detached, so that Ctrl-C reaches only the parent, which stops the workers before it drops their tables.
    // URLs travel by message, since other users can read a process's arguments.
    this.child = fork(new URL('./worker.js', import.meta.url), {
      detached: true,
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.child.on('message', ({ id, value, error }: Reply) => {
      if (error === undefined) this.asked.get(id)?.resolve(value as never);
      else this.asked.get(id)?.reject(new Error(error));
      this.asked.delete(id);
    });
    this.exited = new Promise<void>((resolve) =>
      this.child.on('exit', () => resolve()).on('error', () => resolve()),
    ).then(() => {
      for (const { reject } of this.asked.values())
        reject(new Error('A worker process ended in the middle of the race'));
    });
  }

  call<Method extends keyof Stall>(
    method: Method,
    ...args: Parameters<Stall[Method]>
  ): Promise<Awaited<ReturnType<Stall[Method]>>> {
    return new Promise((resolve, reject) => {
      const request: Request = { id: ++this.calls, method, args };
      this.asked.set(request.id, { resolve, reject });
      this.child.send(request, (error) => error && reject(error));
    });
  }

  async stop(): Promise<void> {
    if (this.child.connected) this.child.disconnect();
    const timer = setTimeout(() => this.child.kill('SIGKILL'), EXIT_WAIT_MS);
    await this.exited;
    clearTimeout(timer);
  }
}
