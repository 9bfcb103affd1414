import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DeductionLine, DeductionWithReturns, Return } from '../../src/rules/results.js';
import { deductionPath } from '../api.js';
import { Opener } from '../commands/opener.js';
import { CancelForm, ConfirmForm, ReturnForm, unitsOut } from '../forms/deduction.js';
import { Field } from '../forms/fields.js';
import { useLoad } from '../load.js';
import { Card } from '../parts/card.js';
import { Heading } from '../parts/heading.js';
import { Await, Empty } from '../parts/states.js';
import { type Column, ItemCell, itemKey, Table, Time } from '../parts/table.js';
import { Tile } from '../parts/tile.js';
import { deductionLink } from '../route.js';
import { dateTime, itemName, number } from '../text/format.js';
import { t } from '../text/language.js';

function Lookup({ missing }: { missing?: string }): JSX.Element {
  const [id, setId] = useState(missing ?? '');
  const words = missing ? t.deduction.missing : t.deduction.find;
  return (
    <>
      <Heading title={t.nav.deductions} />
      <section class="card">
        <Empty icon={missing ? 'search' : 'receipt'} {...words}>
          <form
            class="lookup"
            onSubmit={(event) => {
              event.preventDefault();
              location.hash = deductionLink(id.trim());
            }}
          >
            <Field label={t.deduction.id} value={id} set={setId} required />
            <button type="submit" class="primary">
              {t.deduction.open}
            </button>
          </form>
        </Empty>
      </section>
    </>
  );
}

const serials = ({ serial, quantity }: DeductionLine): string =>
  quantity > 1 ? `#${serial}–${serial + quantity - 1}` : `#${serial}`;

function Details({ deduction }: { deduction: DeductionWithReturns }): JSX.Element {
  const lineColumns: Column<DeductionLine>[] = [
    { title: t.item, class: 'main', cell: (line) => <ItemCell item={line} /> },
    { title: t.quantity, class: 'number', cell: (line) => <b>{number(line.quantity)}</b> },
    { title: t.deduction.returned, class: 'number', cell: (line) => number(line.returned) },
    { title: t.deduction.serials, class: 'number muted', cell: serials },
  ];
  const returnColumns: Column<Return>[] = [
    { title: t.time, class: 'lead muted narrow', cell: (entry) => <Time at={entry.createdAt} /> },
    {
      title: t.kind,
      class: 'tag narrow',
      cell: ({ restock }) => (
        <span class={restock ? 'badge good' : 'badge'}>{restock ? t.deduction.restocked : t.deduction.writtenOff}</span>
      ),
    },
    { title: t.reference, class: 'main', cell: (entry) => <bdi class="id">{entry.id}</bdi> },
    {
      title: t.deduction.lines,
      class: 'main',
      cell: (entry) =>
        entry.lines.map((line) => (
          <div key={itemKey(line)}>
            <b>{number(line.quantity)}</b> × <bdi>{itemName(line)}</bdi>
          </div>
        )),
    },
  ];
  return (
    <>
      <div class="tiles facts">
        <Tile label={t.deduction.owner} value={deduction.owner ?? '–'} />
        <Tile label={t.deduction.created} value={dateTime(deduction.createdAt)} />
        {deduction.expiresAt && <Tile label={t.deduction.expires} value={dateTime(deduction.expiresAt)} />}
      </div>
      <Card title={t.deduction.lines}>
        {deduction.lines.length === 0 ? (
          <p class="nothing">{t.deduction.noLines}</p>
        ) : (
          <Table label={t.deduction.lines} rows={deduction.lines} columns={lineColumns} rowKey={itemKey} stacked />
        )}
      </Card>
      <Card title={t.deduction.returns}>
        {deduction.returns.length === 0 ? (
          <p class="nothing">{t.deduction.noReturns}</p>
        ) : (
          <Table
            label={t.deduction.returns}
            rows={deduction.returns}
            columns={returnColumns}
            rowKey={(entry) => entry.id}
            stacked
          />
        )}
      </Card>
    </>
  );
}

const forms = { cancel: CancelForm, giveBack: ReturnForm, confirm: ConfirmForm };

function DeductionPage({ id }: { id: string }): JSX.Element {
  const loaded = useLoad<DeductionWithReturns>(deductionPath(id), { everyMs: 3000 });
  const [form, setForm] = useState<keyof typeof forms>();
  if (loaded.problem?.code === 'unknown_deduction') return <Lookup missing={id} />;

  const { data } = loaded;
  const Form = form && forms[form];
  const close = (): void => setForm(undefined);
  return (
    <>
      <Heading
        title={id}
        badge={data && <span class={`badge ${data.state}`}>{t.states[data.state] ?? data.state}</span>}
        back={{ href: '#/deductions', label: t.nav.deductions }}
      >
        {(data?.state === 'held' || data?.state === 'confirmed') && (
          <>
            <Opener form="cancel" open={setForm} />
            {unitsOut(data) > 0 && <Opener form="giveBack" open={setForm} primary={data.state !== 'held'} />}
            {data.state === 'held' && <Opener form="confirm" open={setForm} primary />}
          </>
        )}
      </Heading>
      <Await loaded={loaded}>{(deduction) => <Details deduction={deduction} />}</Await>
      {Form && data && <Form deduction={data} close={close} />}
    </>
  );
}

export function DeductionsPage({ id }: { id: string }): JSX.Element {
  return id ? <DeductionPage id={id} /> : <Lookup />;
}
