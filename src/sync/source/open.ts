import { DatabaseError } from '../../db/failure.js';
import { dialectNameOf } from '../../db/url.js';
import type { Progress } from '../progress.js';
import type { Store } from '../store/store.js';
import { type Source, sourceUrl } from './source.js';

const KINDS = {
  mysql: () => import('./mysql/index.js'),
  postgres: () => import('./postgres/index.js'),
};

/** Lends the config's source. */
export async function withSource<Outcome>(
  store: Store,
  progress: Progress,
  work: (source: Source) => Promise<Outcome>,
): Promise<Outcome> {
  const { openSource } = await KINDS[dialectNameOf(sourceUrl(store.plan)) as keyof typeof KINDS]();
  const source = await openSource(store, progress);
  try {
    // A source that is away at the start is more likely a wrong URL than an outage.
    await source.database
      .session(async () => {})
      .catch((cause: unknown) =>
        Promise.reject(cause instanceof DatabaseError ? source.database.unavailable(cause) : cause),
      );
    return await work(source);
  } finally {
    await source.database.close();
  }
}
