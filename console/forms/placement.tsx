import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Total } from '../../src/rules/results.js';
import { totalPath } from '../api.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { useLoad } from '../load.js';
import { itemName } from '../text/format.js';
import { t } from '../text/language.js';
import { Field, NameField, QuantityField, ReasonField, toQuantity } from './fields.js';
import { type ItemFormProps, Outcome } from './item.js';

/** A field for one of a SKU's locations. It suggests those that exist, and says when the name is a new one. */
export function LocationField(props: {
  label: string;
  sku: string;
  except?: string;
  value: string;
  set(value: string): void;
  placeholder?: string;
  fault?: string;
}): JSX.Element {
  const { sku, except, ...field } = props;
  const known = useLoad<Total>(totalPath(sku)).data?.items.map(({ location }) => location);
  const name = field.value.trim();
  return (
    <div>
      <NameField {...field} suggestions={known?.filter((location) => location !== '' && location !== except)} />
      {name !== '' && known && !known.includes(name) && <small>{t.newLocation}</small>}
    </div>
  );
}

export function MoveForm({ item, close }: ItemFormProps): JSX.Element {
  const [place, setPlace] = useState('');
  const [quantity, setQuantity] = useState('');
  const [reason, setReason] = useState('');
  const { sku, location, available } = item;
  const [to, units] = [place.trim(), toQuantity(quantity) ?? 0];
  const hasUnplaced = useLoad<Total>(totalPath(sku)).data?.items.some((each) => each.location === '');
  // One adjustment of two lines, so the units are never in both places or in neither.
  const lines = [
    { sku, location, delta: -units },
    { sku, location: to, delta: units },
  ];
  const fault = to === location || (to === '' && !hasUnplaced) ? t.move.elsewhere : undefined;
  return (
    <CommandDialog
      form="move"
      subject={itemName(item)}
      close={close}
      request={(id) => ({ path: 'v1/adjustments', body: { id, lines, reason: reason || t.move.reason(location, to) } })}
    >
      <LocationField label={t.move.to} sku={sku} except={location} value={place} set={setPlace} fault={fault} />
      <QuantityField label={t.quantity} value={quantity} set={setQuantity} min={1} required />
      <ReasonField value={reason} set={setReason} />
      <Outcome label={t.move.left} before={available} after={available - units} />
    </CommandDialog>
  );
}

function toSigned(text: string): number | undefined {
  const [, minus, digits = ''] = /^([-−])?(.*)$/.exec(text.normalize('NFKC').trim()) ?? [];
  const size = toQuantity(digits);
  return minus && size ? -size : size;
}

export function ConfigureForm({ item, close }: ItemFormProps): JSX.Element {
  const [opened] = useState(item);
  const [floorText, setFloor] = useState(String(item.floor));
  const [lowText, setLow] = useState(String(item.lowAt ?? ''));
  const [floor, lowAt] = [toSigned(floorText), toQuantity(lowText) ?? null];
  // A field that was not touched is left out, so that it cannot undo somebody else's change.
  const changes = { ...(floor !== opened.floor && { floor }), ...(lowAt !== opened.lowAt && { lowAt }) };
  const lines = [{ sku: item.sku, location: item.location, ...changes }];
  return (
    <CommandDialog
      form="configure"
      subject={itemName(item)}
      close={close}
      request={(id) => ({ path: 'v1/configurations', body: { id, lines } })}
    >
      <div>
        <Field
          label={t.floor}
          value={floorText}
          set={setFloor}
          fault={floor === undefined ? t.signedNumber : undefined}
          required
          autofocus
        />
        <small>{t.configure.floorHint}</small>
      </div>
      <div>
        <QuantityField label={t.lowAt} value={lowText} set={setLow} placeholder={t.none} />
        <small>{t.configure.lowHint}</small>
      </div>
    </CommandDialog>
  );
}
