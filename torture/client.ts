import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from './caller.js';
import { type Command, type Deduct, ENDINGS, type Try } from './checker/history.js';
import type { Random } from './random.js';
import { COUNTED, HOT, Trade } from './trade.js';

/** What the clients share. */
export interface Shop {
  caller: Caller;
  /** The services that take requests just now. */
  urls(): string[];
  /** Only plain sales of the hot items, which is what brings on the engine's fastest paths. */
  rush: boolean;
  /** The longest batch of a rush. */
  rushLengthMax: number;
  open: boolean;
  recent: Deduct[];
}

/** Sends random commands until the shop closes, and treats failures in every way that a real caller might. */
export class Client {
  private readonly trade: Trade;

  /** With `tillUrl`, it sends each command there, to be run in a transaction that ends at random. */
  constructor(
    name: string,
    private readonly shop: Shop,
    private readonly random: Random,
    private readonly tillUrl?: string,
  ) {
    this.trade = new Trade(name, shop.recent, random);
  }

  async run(): Promise<void> {
    const { shop, random, trade } = this;
    while (shop.open) {
      const roll = shop.rush ? Infinity : random.between(1, 100);
      if (roll <= 14) await this.stocktake();
      else if (roll <= 30) await this.seeOrderThrough();
      else {
        const length = !this.tillUrl && random.percent(30) ? random.between(2, shop.rush ? shop.rushLengthMax : 16) : 1;
        await this.deliver(Array.from({ length }, () => (shop.rush ? trade.sale(HOT) : trade.any())));
      }
    }
  }

  /** Its steps go a few at a time, so that they race one another as well as those of other clients. */
  private async seeOrderThrough(): Promise<void> {
    const { random, trade } = this;
    const sale = trade.furnitureSale(random.percent(75));
    const [first] = await this.deliver([sale]);
    if (first?.outcome === 'refused') return;
    for (let rounds = random.between(1, 3); rounds > 0; rounds--) {
      await Promise.all(Array.from({ length: random.between(1, 3) }, () => this.deliver([trade.followUp(sale)])));
    }
    if (!sale.shipLater) return;
    if (sale.holdSeconds) await this.deliver([{ type: 'confirm', id: sale.id }]);
    const [shipment] = await this.deliver([trade.shipment(sale, true)]);
    if (shipment?.answer?.code === 'insufficient_stock') await this.deliver([{ type: 'cancel', id: sale.id }]);
  }

  /** Gives the last tries. A duplicate always goes to a service. */
  private async deliver(commands: Command[]): Promise<Try[]> {
    const { shop, random } = this;
    let tries: Try[] = [];
    for (let pending = commands; pending.length > 0 && shop.open; ) {
      const duplicate = random.percent(shop.rush ? 1 : 10) && shop.caller.send(random.pick(shop.urls()), pending);
      tries = await this.send(pending);
      await duplicate;
      pending = tries.flatMap((attempt) => this.sequelOf(attempt));
      if (pending.length > 0 || !tries[0]?.answer) await sleep(random.between(5, 80));
    }
    return tries;
  }

  private send(commands: Command[]): Promise<Try[]> {
    const { shop, random, tillUrl } = this;
    if (!tillUrl) return shop.caller.send(random.pick(shop.urls()), commands);
    const ending = random.percent(30) ? 'commit' : random.pick(ENDINGS);
    const order = { id: this.trade.newId(), ending, afterMs: random.pick([0, 1, 2, 4, 8, 16]) };
    return shop.caller.sendWithin(tillUrl, commands[0] as Command, order);
  }

  /** Some tries are the last, since a retry that succeeds would hide what they did. */
  private sequelOf({ command, outcome }: Try): Command[] {
    const { shop, random } = this;
    if (outcome === 'undone') return random.percent(50) ? [command] : [];
    if (outcome !== 'unknown') return !shop.rush && random.percent(4) ? [command] : [];
    if (random.percent(85)) return [command];
    return command.type === 'deduct' && random.percent(50) ? [{ type: 'cancel', id: command.id }] : [];
  }

  private async stocktake(): Promise<void> {
    const { shop, random } = this;
    const place = random.pick(COUNTED);
    const level = await shop.caller.read(random.pick(shop.urls()), place);
    if (level && random.percent(60)) await this.deliver([this.trade.count(place, level)]);
  }
}
