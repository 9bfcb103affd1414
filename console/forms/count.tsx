import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Item, Movement, Page } from '../../src/rules/results.js';
import { itemPath } from '../api.js';
import type { Request } from '../commands/command.js';
import { CommandDialog } from '../commands/command-dialog.js';
import { useLoad } from '../load.js';
import { Await, Notice } from '../parts/states.js';
import { withQuery } from '../route.js';
import { itemName, signed } from '../text/format.js';
import { t } from '../text/language.js';
import { QuantityField, ReasonField, Tick, toQuantity } from './fields.js';
import { type ItemFormProps, Outcome } from './item.js';

/** Says what has moved the shelf since the count began, which the person at the shelf cannot know. */
function Moves({ opened, now, restart }: { opened: Item; now: Item; restart(): void }): JSX.Element {
  const query = { location: now.location, cursor: opened.version, limit: 1000 };
  const { data } = useLoad<Page<Movement>>(withQuery(`${itemPath(now.sku)}/movements`, query), {
    revision: now.version,
  });
  const byKind = new Map<string, number>();
  for (const { kind, before, after } of data?.next === null ? data.items : []) {
    const change = after.available + after.held - before.available - before.held;
    if (change !== 0) byKind.set(kind, (byKind.get(kind) ?? 0) + change);
  }
  const parts = [...byKind].map(([kind, change]) => `${t.kinds[kind] ?? kind} ${signed(change)}`);
  if (parts.length === 0 && now.onHand === opened.onHand) return <div hidden />;
  return (
    <Notice tone="warn">
      <p>{t.count.moved(parts.join(', ') || signed(now.onHand - opened.onHand))}</p>
      <button type="button" onClick={restart}>
        {t.count.restart}
      </button>
    </Notice>
  );
}

export function CountForm({ item, close }: ItemFormProps): JSX.Element {
  const [counted, setCounted] = useState('');
  const [reason, setReason] = useState('');
  const [allowShort, setAllowShort] = useState(false);
  // The page's figures may be seconds old, and sales that the counter has seen would then be taken off twice.
  // So the form reads the item itself, and again after another count has overtaken this one.
  const [attempt, setAttempt] = useState(0);
  const path = withQuery(itemPath(item.sku), { location: item.location });
  const loaded = useLoad<Item>(path, { everyMs: 1000, revision: attempt });
  const [start, setStart] = useState<{ attempt: number; item: Item }>();
  const opened = start?.attempt === attempt ? start.item : undefined;
  useLayoutEffect(() => {
    if (!opened && loaded.data && loaded.revision === attempt) setStart({ attempt, item: loaded.data });
  });

  const onHand = toQuantity(counted) ?? opened?.onHand ?? 0;
  const request = (id: string): Request | undefined => {
    if (!opened) return undefined;
    const line = { sku: item.sku, location: item.location, onHand, asOfVersion: opened.version };
    const body = { id, lines: [line], reason: reason || undefined, allowShort: allowShort || undefined };
    return { path: 'v1/counts', body, changesNothing: onHand === opened.onHand };
  };
  return (
    <CommandDialog
      form="count"
      subject={itemName(item)}
      ready={opened !== undefined}
      request={request}
      close={close}
      onRefused={({ code }) => code === 'version_mismatch' && setAttempt(attempt + 1)}
    >
      <QuantityField label={t.count.counted} value={counted} set={setCounted} required autofocus />
      <ReasonField value={reason} set={setReason} />
      <Await loaded={{ ...loaded, data: opened && loaded.data && { opened, now: loaded.data } }}>
        {({ opened, now }) => (
          <div class="projection">
            {now.version > opened.version && (
              <Moves key={opened.version} opened={opened} now={now} restart={() => setStart({ attempt, item: now })} />
            )}
            {now.onHand + onHand - opened.onHand < Math.min(now.held, now.onHand) && (
              <Tick
                label={t.count.allowShort}
                hint={t.count.allowShortHint(now.held)}
                value={allowShort}
                set={setAllowShort}
              />
            )}
            <Outcome label={t.onHand} before={now.onHand} after={now.onHand + onHand - opened.onHand} />
          </div>
        )}
      </Await>
    </CommandDialog>
  );
}
