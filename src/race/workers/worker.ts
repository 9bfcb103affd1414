// A worker process. It ends when its parent hangs up, or dies.
import { messageOf } from '../../db/failure.js';
import { Stall } from './stall.js';

export interface Request {
  id: number;
  method: keyof Stall;
  args: unknown[];
}

export interface Reply {
  id: number;
  value?: unknown;
  error?: string;
}

// The parent may have gone while the modules loaded.
if (!process.connected) process.exit();

const CLOSE_WAIT_MS = 3000;
const stall = new Stall();

function reply(message: Reply): void {
  // The parent may have hung up.
  process.send?.(message, undefined, undefined, () => {});
}

process.on('message', ({ id, method, args }: Request) => {
  (stall[method] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    (value) => reply({ id, value }),
    (error: unknown) => reply({ id, error: messageOf(error) }),
  );
});

process.on('disconnect', () => {
  setTimeout(() => process.exit(), CLOSE_WAIT_MS);
  void stall.close().finally(() => process.exit());
});
