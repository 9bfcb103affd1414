import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Item } from '../../src/rules/results.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { BeforeAfter } from '../parts/table.js';
import { itemLink } from '../route.js';
import { itemName } from '../text/format.js';
import { t } from '../text/language.js';
import { Choice, NameField, QuantityField, ReasonField, toQuantity } from './fields.js';

export interface ItemFormProps {
  item: Item;
  close(): void;
}

export function Outcome({ label, before, after }: { label: string; before: number; after: number }): JSX.Element {
  return (
    <p class={after < 0 ? 'outcome bad' : 'outcome'}>
      <bdi>{label}</bdi> <BeforeAfter before={before} after={after} />
    </p>
  );
}

export function AdjustForm({ item, close }: ItemFormProps): JSX.Element {
  const [sign, setSign] = useState(1);
  const [quantity, setQuantity] = useState('');
  const [reason, setReason] = useState('');
  const delta = sign * (toQuantity(quantity) ?? 0);
  const lines = [{ sku: item.sku, location: item.location, delta }];
  const directions = [
    [1, t.adjust.add],
    [-1, t.adjust.remove],
  ] as const;
  return (
    <CommandDialog
      form="adjust"
      subject={itemName(item)}
      close={close}
      request={(id) => ({ path: 'v1/adjustments', body: { id, lines, reason: reason || undefined } })}
    >
      <Choice label={t.adjust.direction} options={directions} value={sign} set={setSign} />
      <QuantityField label={t.quantity} value={quantity} set={setQuantity} min={1} required autofocus />
      <ReasonField value={reason} set={setReason} />
      <Outcome label={t.available} before={item.available} after={item.available + delta} />
    </CommandDialog>
  );
}

export function NewItemForm({ close }: { close(): void }): JSX.Element {
  const [sku, setSku] = useState('');
  const [place, setPlace] = useState('');
  const [quantity, setQuantity] = useState('');
  const item = { sku: sku.trim(), location: place.trim() };
  // Version 0 is an item that does not exist, so one that does is never overwritten.
  const lines = [{ ...item, onHand: toQuantity(quantity), ifVersion: 0 }];
  return (
    <CommandDialog
      form="newItem"
      subject=""
      close={close}
      request={(id) => ({ path: 'v1/counts', body: { id, lines } })}
      onDone={() => location.assign(itemLink(item))}
    >
      <NameField label={t.sku} value={sku} set={setSku} required autofocus />
      <NameField label={t.location} value={place} set={setPlace} placeholder={t.optional} />
      <QuantityField label={t.quantity} value={quantity} set={setQuantity} required />
    </CommandDialog>
  );
}
