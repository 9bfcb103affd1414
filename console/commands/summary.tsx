import type { JSX } from 'preact';
import { dateTime, itemName, number, signed } from '../text/format.js';
import { t } from '../text/language.js';
import type { Command, CommandLine } from './command.js';

function amountOf({ delta, quantity, onHand }: CommandLine): string {
  if (delta !== undefined) return signed(delta);
  return number(quantity ?? onHand ?? 0);
}

/** What a stored command asks for, drawn from its request alone. */
export function Summary({ command: { subject, sentAtMs, body } }: { command: Command }): JSX.Element {
  const { lines = [], reason, restock } = body;
  const facts = [
    ...lines.map((line) => [itemName({ location: '', ...line }), amountOf(line)]),
    ...(restock === false ? [[t.giveBack.restock, t.no]] : []),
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
