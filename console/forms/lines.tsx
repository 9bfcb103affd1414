import type { JSX } from 'preact';
import type { DeductionLine, ItemQuantity } from '../../src/rules/results.js';
import { itemKey } from '../parts/table.js';
import { itemName } from '../text/format.js';
import { t } from '../text/language.js';
import { QuantityField, toQuantity } from './fields.js';

/** The text of each line's field, by `itemKey`. */
export type Typed = Record<string, string>;

export const typedFrom = (lines: DeductionLine[], quantityOf: (line: DeductionLine) => number): Typed =>
  Object.fromEntries(lines.map((line) => [itemKey(line), String(quantityOf(line))]));

/** The lines that have been given a quantity above 0. */
export const filledLines = (lines: DeductionLine[], typed: Typed): ItemQuantity[] =>
  lines
    .map(({ sku, location }) => ({ sku, location, quantity: toQuantity(typed[itemKey({ sku, location })] ?? '') ?? 0 }))
    .filter(({ quantity }) => quantity > 0);

interface LineFieldsProps {
  lines: DeductionLine[];
  typed: Typed;
  set(typed: Typed): void;
  hint(line: DeductionLine): string;
  /** No line has a quantity, which keeps the form from being sent. */
  isEmpty: boolean;
}

/** A quantity for each line of a deduction. */
export function LineFields({ lines, typed, set, hint, isEmpty }: LineFieldsProps): JSX.Element {
  return (
    <div class="line-fields">
      {lines.map((line, index) => (
        <QuantityField
          key={itemKey(line)}
          label={
            <>
              <bdi>{itemName(line)}</bdi> <small>{hint(line)}</small>
            </>
          }
          placeholder="0"
          value={typed[itemKey(line)] ?? ''}
          set={(text) => set({ ...typed, [itemKey(line)]: text })}
          fault={index === 0 && isEmpty ? t.noQuantity : undefined}
        />
      ))}
    </div>
  );
}
