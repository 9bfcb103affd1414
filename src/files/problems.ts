import { NAME_LENGTH_MAX } from '../rules/limits.js';

/** A file's text, fit for a message: short, on one line, and with nothing that a terminal would act on. */
export function quoted(text: string): string {
  const json = JSON.stringify(text.length > NAME_LENGTH_MAX ? `${text.slice(0, NAME_LENGTH_MAX)}...` : text);
  return json.replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export const itemName = ({ sku, location }: { sku: string; location: string }): string =>
  location ? `${quoted(sku)} at ${quoted(location)}` : quoted(sku);
