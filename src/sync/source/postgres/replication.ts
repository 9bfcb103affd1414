import pg from 'pg';
import { requireChannelBinding } from '../../../db/postgres/channel-binding.js';
import { classify } from '../../../db/postgres/failure.js';
import { postgresOptions } from '../../../db/postgres/options.js';
import type { Plan } from '../../plan.js';
import { type Finding, sourceUrl } from '../source.js';
import { SPELLING } from './values.js';

/** These limits of the role or the database would end a slot's wait for open transactions, or its snapshot. */
const NO_TIME_LIMITS = ['statement_timeout = 0', 'lock_timeout = 0', 'idle_in_transaction_session_timeout = 0'];

/** A pooler refuses the login's `replication` setting, or drops it, so that the server takes a command for SQL. */
const NOT_PASSED_ON = /^(08P01|42601)/;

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

/** Any other failure is left to the connection that does the work, which waits out an outage. */
export async function poolerFindings(plan: Plan): Promise<Finding[]> {
  const { client, close } = new Replication(plan);
  try {
    await client.connect();
    await client.query('IDENTIFY_SYSTEM');
    return [];
  } catch (error) {
    const { code, message } = classify(error);
    if (!NOT_PASSED_ON.test(String(code))) return [];
    const problem = `It takes no replication commands, so it is likely a pooler (${message})`;
    return [{ problem, fix: "Put the server's own address in source.url" }];
  } finally {
    close();
  }
}
