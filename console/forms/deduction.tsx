import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Deduction } from '../../src/rules/results.js';
import { deductionPath } from '../api.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { t } from '../text/language.js';
import { Tick } from './fields.js';
import { filledLines, LineFields, type Typed, typedFrom } from './lines.js';
import { LocationField } from './placement.js';

export interface DeductionFormProps {
  deduction: Deduction;
  close(): void;
}

export const unitsOut = ({ lines }: Deduction): number =>
  lines.reduce((sum, line) => sum + line.quantity - line.returned, 0);

export function ReturnForm({ deduction, close }: DeductionFormProps): JSX.Element {
  const [open] = useState(() => deduction.lines.filter((line) => line.returned < line.quantity));
  const [typed, setTyped] = useState<Typed>({});
  const [restock, setRestock] = useState(true);
  const [place, setPlace] = useState('');
  const lines = filledLines(open, typed);
  const to = (restock && place.trim()) || undefined;
  const sku = (lines[0] ?? open[0])?.sku;
  // Units that never left the shelf stay where they are.
  const hasLeft = open.some(({ quantity, held, returned }) => quantity - returned > held);
  return (
    <CommandDialog
      form="giveBack"
      subject={deduction.id}
      close={close}
      request={(id) => ({ path: `${deductionPath(deduction.id)}/returns`, body: { id, lines, restock, to } })}
    >
      <LineFields
        lines={open}
        typed={typed}
        set={setTyped}
        hint={(line) => t.upTo(line.quantity - line.returned)}
        isEmpty={lines.length === 0}
      />
      <Tick label={t.giveBack.restock} hint={t.giveBack.restockHint} value={restock} set={setRestock} />
      {restock && hasLeft && sku && (
        <LocationField
          label={t.giveBack.to}
          placeholder={t.giveBack.sameLocation}
          sku={sku}
          value={place}
          set={setPlace}
        />
      )}
    </CommandDialog>
  );
}

export function ShipForm({ deduction, close }: DeductionFormProps): JSX.Element {
  const [waiting] = useState(() => deduction.lines.filter(({ held }) => held > 0));
  const [typed, setTyped] = useState(() => typedFrom(waiting, ({ held }) => held));
  // The lines are always named, so that units added by an amendment since are not shipped unseen.
  const lines = filledLines(waiting, typed);
  return (
    <CommandDialog
      form="ship"
      subject={deduction.id}
      close={close}
      request={(id) => ({ path: `${deductionPath(deduction.id)}/shipments`, body: { id, lines } })}
    >
      <LineFields
        lines={waiting}
        typed={typed}
        set={setTyped}
        hint={({ held }) => t.upTo(held)}
        isEmpty={lines.length === 0}
      />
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
      hint={deduction.shipLater ? t.confirm.shipsLater : undefined}
      subject={deduction.id}
      close={close}
      request={() => ({ path: `${deductionPath(deduction.id)}/confirm`, body: {} })}
    />
  );
}
