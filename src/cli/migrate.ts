import { type Command, Option } from 'commander';
import { printableUrl } from '../db/url.js';
import { dbOption, jsonOption, setting } from './options.js';

interface Flags {
  db: string;
  shard?: string[];
  print?: boolean;
  json?: boolean;
}

/** Progress goes to standard error, so that `--json` leaves one value on standard output. */
const tell = (_fields: object, message: string): void => console.error(message);

export function addMigrate(program: Command): void {
  program
    .command('migrate')
    .description('bring the schema up to date')
    .addOption(dbOption())
    .addOption(
      setting('--shard <url>', 'a data node, where --db is a MariaDB Spider head; give it once for each').argParser(
        (urls, earlier: string[] = []) => [...earlier, ...urls.split(/[\s,]+(?=\w+:\/\/)/).filter(Boolean)],
      ),
    )
    .addOption(new Option('--print', 'print the sharded schema, and change nothing'))
    .addOption(jsonOption())
    .action(async ({ db, shard, print, json }: Flags) => {
      if (shard?.length || print) {
        const { applyShards, shardScripts } = await import('../store/schema/spider-setup.js');
        if (print) {
          const scripts = shardScripts(db, shard ?? []);
          const texts = scripts.map(({ database, statements }) => `-- On ${database}\n${statements.join(';\n')};`);
          return console.log(json ? JSON.stringify({ scripts }) : texts.join('\n\n'));
        }
        await applyShards(db, shard ?? [], tell);
      }
      const { openStock } = await import('../engine/open.js');
      const stock = await openStock({ url: db, migrate: true, logger: { info: tell, warn: tell, error: tell } });
      await stock.close();
      console.log(json ? JSON.stringify({ ok: true }) : `The schema of ${printableUrl(db)} is up to date`);
    });
}
