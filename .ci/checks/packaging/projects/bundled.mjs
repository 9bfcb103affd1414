// The program that is bundled. Its arguments are the databases and services to sell on.
import { LastunitError, openStock } from 'lastunit';
import { sellOut } from './sale.cjs';

async function main() {
  for (const url of process.argv.slice(2)) {
    const stock = url.startsWith('http')
      ? (await import('lastunit/client')).connect({ url })
      : await openStock({ url });
    await sellOut(stock, LastunitError);
  }
}

main();
