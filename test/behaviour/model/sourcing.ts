// Where the model finds units: it picks them one at a time, each at the first location that still has one.
import { type Amounts, balance, settingsOf, split, totals, type World } from './world.js';

interface Sourcing {
  from?: string[];
  split?: string;
  shipLater?: boolean;
}

export const isOpen = (name: string) => !name.includes('@');

export function source(world: World, wanted: Amounts, { from = [], split: policy, shipLater }: Sourcing) {
  /** What is left at an item once `gone` are picked. */
  const left = (item: string, gone: string[], backorder: boolean) => {
    const { floor } = settingsOf(world, item);
    const lowest = backorder && shipLater ? floor : Math.max(0, floor);
    return balance(world, item).available - lowest - gone.filter((other) => other === item).length;
  };
  const named = wanted.flatMap(([name, quantity]) => (isOpen(name) ? [] : Array<string>(quantity).fill(name)));
  const pick = (sku: string, quantity: number, locations: string[], backorder: boolean) => {
    const [items, picked] = [locations.map((location) => `${sku}@${location}`), [] as string[]];
    const first = (owed: boolean) => items.find((item) => left(item, [...named, ...picked], owed) > 0);
    while (picked.length < quantity) {
      const item = first(false) ?? first(backorder);
      if (!item) break;
      picked.push(item);
    }
    return picked.toSorted((a, b) => items.indexOf(a) - items.indexOf(b));
  };

  const open = wanted.filter(([name]) => isOpen(name));
  const whole = (backorder: boolean) =>
    from.find((location) =>
      open.every(([sku, quantity]) => pick(sku, quantity, [location], backorder).length === quantity),
    );
  let chosen: string | undefined;
  if (open.length > 0 && policy === 'avoid') chosen = whole(false);
  if (open.length > 0 && policy === 'never') chosen = whole(false) ?? whole(true) ?? from[0];

  const shortages: object[] = [];
  const units = wanted.flatMap(([name, requested]) => {
    const got = isOpen(name)
      ? pick(name, requested, chosen === undefined ? from : [chosen], true)
      : Array<string>(Math.max(0, Math.min(requested, left(name, [], true)))).fill(name);
    const place = isOpen(name) ? { sku: name, location: chosen ?? '' } : split(name);
    if (got.length < requested) shortages.push({ ...place, requested, available: got.length });
    return got;
  });
  const taken = totals(
    units.map((item) => ({ ...split(item), quantity: 1 })),
    'quantity',
  );
  return { taken, shortages, chosen };
}

export function check(world: World, request: any) {
  const { taken, shortages } = source(world, totals(request.lines, 'quantity', request.from), request);
  const fits = shortages.length === 0;
  return { fits, shortages, lines: fits ? taken.map(([item, quantity]) => ({ ...split(item), quantity })) : [] };
}
