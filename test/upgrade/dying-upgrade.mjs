// Upgrades a database, and kills itself when it reports on a given table or backfill.
import { openStock } from 'lastunit';

const [url, stage] = process.argv.slice(2);

function info({ table, backfill }) {
  if (stage === (table ?? backfill)) process.kill(process.pid, 'SIGKILL');
}

const stock = await openStock({ url, logger: { info, warn() {}, error() {} } });
await stock.close();
