import { AsyncLocalStorage } from 'node:async_hooks';

const current = new AsyncLocalStorage<{ connection: object | undefined }>();
let running = 0;

/** Runs the caller's own code in the middle of a command. What it sends on the connection does not wait its turn. */
export async function runAside<Outcome>(connection: object, code: () => Promise<Outcome>): Promise<Outcome> {
  const aside: { connection: object | undefined } = { connection };
  running++;
  try {
    return await current.run(aside, code);
  } finally {
    aside.connection = undefined;
    // While it is on, the storage slows every promise of the process.
    if (--running === 0) current.disable();
  }
}

/** Whether the code that is running was called by a command on this connection. */
export const asideOf = (connection: object): boolean => current.getStore()?.connection === connection;
