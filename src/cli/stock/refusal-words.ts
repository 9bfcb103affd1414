// Refusals in the words of the command line, which has flags and subcommands where the API has fields and methods.
import { itemName } from '../../files/problems.js';
import { refusalText } from '../../files/refusal-text.js';
import type { CommandType } from '../../rules/api.js';
import type { Refusal, Shortage } from '../../rules/results.js';

const SHOWN_MAX = 3;

const OWN_WORDS: [ending: RegExp, words: string][] = [
  [/allowShort$/, '--allow-short'],
  [/giveBack for returns$/, 'return for what comes back'],
  [/in location, or several in from$/, 'with --location, or several with --from'],
];

export const shortageText = (shortage: Shortage, more = ''): string =>
  `${itemName(shortage)} has ${shortage.available} for sale, and this asks for ${shortage.requested}${more}`;

function firstOf(causes: string[]): string {
  const rest = causes.length > SHOWN_MAX ? [`and ${causes.length - SHOWN_MAX} more`] : [];
  return [...causes.slice(0, SHOWN_MAX), ...rest].join('; ');
}

export function refusalWords(type: CommandType, refusal: Refusal): string {
  return OWN_WORDS.reduce((text, [ending, words]) => text.replace(ending, words), textOf(type, refusal));
}

function textOf(type: CommandType, refusal: Refusal): string {
  const { message } = refusal;
  if (refusal.code === 'insufficient_stock') {
    // The rules explain the other commands' shortages themselves.
    if (type !== 'deduct' && type !== 'amend') return message;
    return firstOf(refusal.shortages.map((shortage) => shortageText(shortage, type === 'amend' ? ' more' : '')));
  }
  if (refusal.code === 'exceeds_held' && refusal.lines.length > 0) {
    return firstOf(
      refusal.lines.map(
        (line) => `The deduction holds ${line.held} of ${itemName(line)}, so ${line.requested} cannot ship`,
      ),
    );
  }
  if (refusal.code === 'exceeds_deducted' && type === 'amend') {
    const causes = refusal.lines.map(
      (line) => `This drops ${line.requested} of ${itemName(line)}, and only ${line.returnable} can be dropped`,
    );
    return `${firstOf(causes)}. Keep shipped and returned units in the cart`;
  }
  if (refusal.code === 'revision_mismatch') {
    return `The deduction is at revision ${refusal.revision}. Look at it again before you change it`;
  }
  // This message names the SKU itself where it can say at which locations it is.
  return refusal.code === 'unknown_sku' && message.startsWith('"') ? message : refusalText(refusal);
}
