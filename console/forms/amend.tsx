import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { DeductionLine } from '../../src/rules/results.js';
import { deductionPath } from '../api.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { t } from '../text/language.js';
import type { DeductionFormProps } from './deduction.js';
import { NameField, QuantityField, toQuantity } from './fields.js';
import { filledLines, LineFields, typedFrom } from './lines.js';

const quantityOf = ({ quantity }: DeductionLine): number => quantity;

export function AmendForm({ deduction, close }: DeductionFormProps): JSX.Element {
  // The request is the whole cart, so it must not overwrite an amendment that this form has not shown.
  const [base, setBase] = useState(deduction);
  const [isOvertaken, setOvertaken] = useState(false);
  const [typed, setTyped] = useState(() => typedFrom(base.lines, quantityOf));
  const [extra, setExtra] = useState({ sku: '', location: '', quantity: '' });
  useLayoutEffect(() => {
    if (!isOvertaken || deduction.revision === base.revision) return;
    setBase(deduction);
    setTyped(typedFrom(deduction.lines, quantityOf));
    setOvertaken(false);
  });

  const sku = extra.sku.trim();
  // With no location, a deduction that was filled from a list of locations follows that list.
  const added = sku
    ? [{ sku, location: extra.location.trim() || undefined, quantity: toQuantity(extra.quantity) }]
    : [];
  const lines = [...filledLines(base.lines, typed), ...added];
  const least = (line: DeductionLine): number => (base.shipLater ? line.quantity - line.held : line.returned);
  return (
    <CommandDialog
      form="amend"
      subject={base.id}
      ready={!isOvertaken}
      close={close}
      request={(id) => ({
        path: `${deductionPath(base.id)}/amendments`,
        body: { id, lines, ifRevision: base.revision },
      })}
      onRefused={({ code }) => setOvertaken(code === 'revision_mismatch')}
    >
      <LineFields
        lines={base.lines}
        typed={typed}
        set={setTyped}
        hint={(line) => t.amend.now(line.quantity, least(line))}
        isEmpty={lines.length === 0}
      />
      <fieldset class="extra-line">
        <legend>{t.amend.add}</legend>
        <NameField
          label={t.sku}
          value={extra.sku}
          set={(text) => setExtra({ ...extra, sku: text })}
          required={extra.quantity !== ''}
        />
        <NameField
          label={t.location}
          value={extra.location}
          set={(text) => setExtra({ ...extra, location: text })}
          placeholder={t.optional}
        />
        <QuantityField
          label={t.quantity}
          value={extra.quantity}
          set={(text) => setExtra({ ...extra, quantity: text })}
          min={1}
          required={sku !== ''}
        />
      </fieldset>
    </CommandDialog>
  );
}

export function ExtendForm({ deduction, close }: DeductionFormProps): JSX.Element {
  const [minutes, setMinutes] = useState('');
  const holdSeconds = (toQuantity(minutes) ?? 0) * 60;
  // The hold restarts from now, so too few minutes would cut it short.
  const minutesLeft = Math.ceil((Date.parse(deduction.expiresAt ?? '') - Date.now()) / 60_000);
  return (
    <CommandDialog
      form="extend"
      subject={deduction.id}
      close={close}
      request={(id) => ({ path: `${deductionPath(deduction.id)}/amendments`, body: { id, holdSeconds } })}
    >
      <QuantityField
        label={t.extend.minutes}
        value={minutes}
        set={setMinutes}
        min={Math.max(1, minutesLeft || 1)}
        required
        autofocus
      />
    </CommandDialog>
  );
}
