import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Deduction } from '../../src/rules/results.js';
import { deductionPath } from '../api.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { itemKey } from '../parts/table.js';
import { itemName } from '../text/format.js';
import { t } from '../text/language.js';
import { QuantityField, Tick, toQuantity } from './fields.js';

interface DeductionFormProps {
  deduction: Deduction;
  close(): void;
}

export const unitsOut = ({ lines }: Deduction): number =>
  lines.reduce((sum, line) => sum + line.quantity - line.returned, 0);

export function ReturnForm({ deduction, close }: DeductionFormProps): JSX.Element {
  const [open] = useState(() => deduction.lines.filter((line) => line.returned < line.quantity));
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [restock, setRestock] = useState(true);
  const lines = open
    .map((line) => ({ sku: line.sku, location: line.location, quantity: toQuantity(typed[itemKey(line)] ?? '') }))
    .filter((line) => line.quantity);
  return (
    <CommandDialog
      form="giveBack"
      subject={deduction.id}
      close={close}
      request={(id) => ({ path: `${deductionPath(deduction.id)}/returns`, body: { id, lines, restock } })}
    >
      <div class="return-lines">
        {open.map((line, index) => (
          <QuantityField
            key={itemKey(line)}
            label={
              <>
                <bdi>{itemName(line)}</bdi> <small>{t.giveBack.upTo(line.quantity - line.returned)}</small>
              </>
            }
            placeholder="0"
            value={typed[itemKey(line)] ?? ''}
            set={(text) => setTyped({ ...typed, [itemKey(line)]: text })}
            fault={index === 0 && lines.length === 0 ? t.giveBack.none : undefined}
          />
        ))}
      </div>
      <Tick label={t.giveBack.restock} hint={t.giveBack.restockHint} value={restock} set={setRestock} />
    </CommandDialog>
  );
}

export function CancelForm({ deduction, close }: DeductionFormProps): JSX.Element {
  // Someone who means to release a hold must not undo a sale that was paid for while the form was open.
  const [ifHeld] = useState(deduction.state === 'held');
  return (
    <CommandDialog
      form="cancel"
      subject={deduction.id}
      hint={t.cancel.givesBack(unitsOut(deduction))}
      close={close}
      request={() => ({ path: `${deductionPath(deduction.id)}/cancel`, body: { ifHeld } })}
    />
  );
}

export function ConfirmForm({ deduction, close }: DeductionFormProps): JSX.Element {
  return (
    <CommandDialog
      form="confirm"
      subject={deduction.id}
      close={close}
      request={() => ({ path: `${deductionPath(deduction.id)}/confirm`, body: {} })}
    />
  );
}
