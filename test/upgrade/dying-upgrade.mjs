// Upgrades a database, and kills itself at the first report that is not among those given.
import { writeSync } from 'node:fs';
import { openStock } from 'lastunit';

const [url, ...passed] = process.argv.slice(2);

function info(fields) {
  const stage = fields.table ?? fields.backfill;
  if (stage === undefined || passed.includes(stage)) return;
  writeSync(1, JSON.stringify({ stage, done: fields.done }));
  process.kill(process.pid, 'SIGKILL');
}

const stock = await openStock({ url, logger: { info, warn() {}, error() {} } });
await stock.close();
