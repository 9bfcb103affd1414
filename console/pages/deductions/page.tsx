import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Deduction, DeductionLine, DeductionWithReturns } from '../../../src/rules/results.js';
import { deductionPath } from '../../api.js';
import { Opener } from '../../commands/opener.js';
import { AmendForm, ExtendForm } from '../../forms/amend.js';
import { CancelForm, ConfirmForm, ReturnForm, ShipForm, unitsOut } from '../../forms/deduction.js';
import { useLoad } from '../../load.js';
import { Card } from '../../parts/card.js';
import { Heading } from '../../parts/heading.js';
import { Await, Empty } from '../../parts/states.js';
import { type Column, ItemCell, itemKey, Table } from '../../parts/table.js';
import { Tile } from '../../parts/tile.js';
import { listLink } from '../../route.js';
import { dateTime, number } from '../../text/format.js';
import { t } from '../../text/language.js';
import { isWaitingToShip, Lookup, StateBadge } from './list.js';
import { Story } from './story.js';

const FORMS = {
  cancel: CancelForm,
  amend: AmendForm,
  extend: ExtendForm,
  giveBack: ReturnForm,
  ship: ShipForm,
  confirm: ConfirmForm,
};

type FormName = keyof typeof FORMS;

/** What can be done to a deduction now. The likeliest comes last. */
function formsFor(deduction: Deduction): FormName[] {
  if (deduction.state !== 'held' && deduction.state !== 'confirmed') return [];
  const offered: Record<FormName, boolean> = {
    cancel: deduction.lines.every(({ shipped }) => shipped === 0),
    amend: true,
    extend: deduction.state === 'held',
    giveBack: unitsOut(deduction) > 0,
    ship: isWaitingToShip(deduction),
    confirm: deduction.state === 'held',
  };
  return (Object.keys(offered) as FormName[]).filter((name) => offered[name]);
}

const serialsOf = ({ serials, serial, quantity }: DeductionLine): string =>
  (serials ?? [[serial, quantity]])
    .map(([first, count]) => (count > 1 ? `#${first}–${first + count - 1}` : `#${first}`))
    .join(', ');

function Details({ deduction }: { deduction: DeductionWithReturns }): JSX.Element {
  const { owner, createdAt, expiresAt, shipLater, metadata, lines } = deduction;
  const shelf: Column<DeductionLine>[] = [
    { title: t.held, class: 'number', cell: (line) => number(line.held) },
    { title: t.story.shipped, class: 'number', cell: (line) => number(line.shipped) },
  ];
  const columns: Column<DeductionLine>[] = [
    { title: t.item, class: 'main', cell: (line) => <ItemCell item={line} /> },
    { title: t.quantity, class: 'number', cell: (line) => <b>{number(line.quantity)}</b> },
    ...(shipLater ? shelf : []),
    { title: t.deduction.returned, class: 'number', cell: (line) => number(line.returned) },
    { title: t.deduction.serials, class: 'number muted', cell: serialsOf },
  ];
  const metadataColumns: Column<[string, string]>[] = [
    { title: t.deduction.key, class: 'muted', cell: ([key]) => <bdi>{key}</bdi> },
    { title: t.deduction.value, cell: ([, value]) => <bdi>{value}</bdi> },
  ];
  const pairs = Object.entries(metadata);
  return (
    <>
      <div class="tiles facts">
        <Tile label={t.deduction.owner} value={owner ?? '–'} />
        <Tile label={t.deduction.created} value={dateTime(createdAt)} />
        {expiresAt && <Tile label={t.deduction.expires} value={dateTime(expiresAt)} />}
      </div>
      <Card title={t.deduction.lines}>
        {lines.length === 0 ? (
          <p class="nothing">{t.deduction.noLines}</p>
        ) : (
          <Table label={t.deduction.lines} rows={lines} columns={columns} rowKey={itemKey} stacked />
        )}
      </Card>
      <Story deduction={deduction} />
      {pairs.length > 0 && (
        <Card title={t.deduction.metadata}>
          <Table label={t.deduction.metadata} rows={pairs} columns={metadataColumns} rowKey={([key]) => key} />
        </Card>
      )}
    </>
  );
}

export function DeductionPage({ id }: { id: string }): JSX.Element {
  const loaded = useLoad<DeductionWithReturns>(deductionPath(id), { everyMs: 3000 });
  const [form, setForm] = useState<FormName>();
  const { data } = loaded;
  const Form = form && FORMS[form];
  const offered = data ? formsFor(data) : [];
  return (
    <>
      <Heading
        title={id}
        badge={data && <StateBadge deduction={data} />}
        back={{ href: listLink('deductions'), label: t.nav.deductions }}
      >
        {offered.map((name) => (
          <Opener key={name} form={name} open={setForm} primary={name === offered.at(-1)} />
        ))}
      </Heading>
      {loaded.problem?.code === 'unknown_deduction' ? (
        <section class="card">
          <Empty icon="search" {...t.deduction.missing}>
            <Lookup id={id} />
          </Empty>
        </section>
      ) : (
        <Await loaded={loaded}>{(deduction) => <Details deduction={deduction} />}</Await>
      )}
      {Form && data && <Form deduction={data} close={() => setForm(undefined)} />}
    </>
  );
}
