import { until } from '../servers/index.js';

/** A time after all that has happened, and before all that will. */
export async function boundary(): Promise<Date> {
  const ms = Date.now() + 10;
  await until('the clock to move on', async () => Date.now() > ms + 10);
  return new Date(ms);
}
