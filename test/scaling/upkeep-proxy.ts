import { startProxy } from '../servers/index.js';

/** The first read of a table by each task: folding, expiry, numbering events, and dropping them. */
const UPKEEP_QUERIES = /epoch IS NOT NULL LIMIT|expires_ms <=|WHERE pending >|SELECT keep_ms/;

/**
 * A way to the database on which an engine's background work gets no answer until `release`.
 * So an epoch outlasts a script, and only the script's own transactions reach the server.
 */
export async function withoutUpkeep(url: string) {
  const proxy = await startProxy(url);
  let holding = true;
  const hold = (): unknown =>
    proxy.once((bytes) => holding && UPKEEP_QUERIES.test(bytes.toString('latin1')), 'freezeBefore').then(hold);
  hold();
  const release = () => {
    holding = false;
    proxy.thaw();
  };
  return Object.assign(proxy, { release });
}
