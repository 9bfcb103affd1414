// The model's commands on items.
import {
  type Amounts,
  balance,
  contentOf,
  itemOf,
  ledgerOf,
  move,
  nameOf,
  no,
  settingsOf,
  shortage,
  split,
  totals,
  type World,
} from './world.js';

/** Does the work unless the id was used. A refusal from `work` leaves the id free. */
function once(world: World, { type, id }: any, content: string, work: () => object | undefined) {
  const before = world.changes[`${type} ${id}`];
  if (before) return before === content ? { ok: true, replayed: true } : no('id_reused');
  const refusal = work();
  if (!refusal) world.changes[`${type} ${id}`] = content;
  return refusal ?? { ok: true, replayed: false };
}

function shift(world: World, { type, id, allowShort }: any, deltas: Amounts) {
  const losses = deltas.map(([item, delta]): Amounts[0] => [item, -delta]);
  const refusal = shortage(losses, (item) => itemOf(world, item)[allowShort ? 'onHand' : 'available']);
  if (refusal) return refusal;
  for (const [item, available] of deltas) {
    if (available !== 0 || !world.ledgers[item]) move(world, item, { kind: type, ref: id, available, held: 0 });
  }
  return undefined;
}

export function adjust(world: World, command: any) {
  const deltas = totals(command.lines, 'delta');
  return once(world, command, contentOf(deltas, !!command.allowShort), () => shift(world, command, deltas));
}

export function count(world: World, command: any) {
  const lines: any[] = command.lines;
  const items = lines
    .filter(({ ifVersion, asOfVersion, ...line }) => {
      const ledger = ledgerOf(world, nameOf(line));
      if (ifVersion !== undefined) return ifVersion !== ledger.length;
      if (asOfVersion === undefined) return false;
      return asOfVersion > ledger.length || ledger.slice(asOfVersion).some(({ kind }) => kind === 'count');
    })
    .map((line) => ({ ...split(nameOf(line)), version: ledgerOf(world, nameOf(line)).length }));
  const deltas = lines.map((line): Amounts[0] => {
    const { available, held } = balance(world, nameOf(line), line.asOfVersion);
    return [nameOf(line), line.onHand - available - held];
  });
  const counted = lines.map((line) => [nameOf(line), line.onHand, line.ifVersion, line.asOfVersion]);
  return once(world, command, contentOf(counted, !!command.allowShort), () =>
    items.length > 0 ? no('version_mismatch', { items }) : shift(world, command, deltas),
  );
}

export function configure(world: World, command: any) {
  const content = contentOf(command.lines.map((line: any) => `${nameOf(line)} ${line.floor} ${line.lowAt}`));
  return once(world, command, content, () => {
    for (const line of command.lines) {
      const [item, before] = [nameOf(line), settingsOf(world, nameOf(line))];
      const { floor = before.floor, lowAt = before.lowAt } = line;
      if (world.ledgers[item] && floor === before.floor && lowAt === before.lowAt) continue;
      world.settings[item] = { floor, lowAt };
      move(world, item, { kind: 'configure', ref: command.id, available: 0, held: 0 });
    }
    return undefined;
  });
}
