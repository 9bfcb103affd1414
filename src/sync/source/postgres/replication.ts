import pg from 'pg';
import { requireChannelBinding } from '../../../db/postgres/channel-binding.js';
import { classify } from '../../../db/postgres/failure.js';
import { postgresOptions } from '../../../db/postgres/options.js';
import type { Plan } from '../../plan.js';
import { sourceUrl } from '../source.js';
import { SPELLING } from './values.js';

/** These limits of the role or the database would end a slot's wait for open transactions, or its snapshot. */
const NO_TIME_LIMITS = ['statement_timeout = 0', 'lock_timeout = 0', 'idle_in_transaction_session_timeout = 0'];

/** A connection that takes replication commands. Each failure of it also fails the command under way. */
export class Replication {
  readonly client: pg.Client;

  constructor(plan: Plan) {
    // The ordinary connections have already warned of whatever is odd in the URL.
    const { config, needsChannelBinding } = postgresOptions(sourceUrl(plan), () => {});
    this.client = new pg.Client({ ...config, replication: 'database' } as pg.ClientConfig);
    if (needsChannelBinding) requireChannelBinding(this.client);
    this.client.on('error', () => {});
  }

  /** Connects, and runs one command. */
  async run<Outcome>(command: (client: pg.Client) => Promise<Outcome>): Promise<Outcome> {
    try {
      await this.client.connect();
      await this.client.query([...SPELLING, ...NO_TIME_LIMITS].map((each) => `SET ${each}`).join(';'));
      return await command(this.client);
    } catch (error) {
      throw classify(error);
    }
  }

  readonly close = (): void => void this.client.connection.stream.destroy();
}
