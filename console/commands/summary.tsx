import type { JSX } from 'preact';
import { dateTime, itemName, number, signed } from '../text/format.js';
import { t } from '../text/language.js';
import type { Command, CommandLine } from './command.js';

function amountOf({ delta, quantity, onHand, floor, lowAt }: CommandLine): string {
  if (delta !== undefined) return signed(delta);
  const units = quantity ?? onHand;
  if (units !== undefined) return number(units);
  const marks = [
    floor !== undefined && `${t.floor} ${number(floor)}`,
    lowAt !== undefined && `${t.lowAt} ${lowAt === null ? t.none : number(lowAt)}`,
  ];
  return marks.filter(Boolean).join(', ');
}

/** What a stored command asks for, drawn from its request alone. */
export function Summary({ command: { subject, sentAtMs, body } }: { command: Command }): JSX.Element {
  const { lines = [], reason, restock, to, holdSeconds } = body;
  const facts = [
    ...lines.map((line) => [itemName({ sku: line.sku, location: line.location ?? '' }), amountOf(line)]),
    ...(restock === false ? [[t.giveBack.restock, t.no]] : []),
    ...(to ? [[t.giveBack.to, to]] : []),
    ...(holdSeconds ? [[t.extend.minutes, number(holdSeconds / 60)]] : []),
    ...(reason ? [[t.reason, reason]] : []),
    [t.unsettled.sentAt, dateTime(sentAtMs)],
  ];
  return (
    <div class="summary">
      {subject && (
        <b>
          <bdi>{subject}</bdi>
        </b>
      )}
      {facts.map(([name, value]) => (
        <p key={name}>
          <bdi>{name}</bdi> <bdi>{value}</bdi>
        </p>
      ))}
    </div>
  );
}
