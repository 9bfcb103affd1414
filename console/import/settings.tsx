import type { JSX } from 'preact';
import type { FileHeader, ImportSettings } from '../../src/http/console/answers.js';
import { LazyField, Select, Tick } from '../forms/fields.js';
import { t } from '../text/language.js';
import { setSettings } from './state.js';

/** No header has a NUL in it, so these two cannot be mistaken for one. */
const NO_COLUMN = '\0none';
const BY_LOCATION = '\0each';
const ENCODINGS = [
  'utf-8',
  'gbk',
  'big5',
  'shift_jis',
  'euc-kr',
  'windows-1252',
  'windows-1250',
  'windows-1251',
  'utf-16le',
  'utf-16be',
];
/** The settings that a click on a problem makes. Each is shown, so that it can be taken back. */
const SETTLED = [
  'sheet',
  'sheets-as-locations',
  'decimal-mark',
  'negatives',
  'repeats',
  'fractions',
  'ignore-versions',
  'allow-short',
] as const;

function Columns({
  header: { titles, reading },
  settings,
}: {
  header: FileHeader;
  settings: ImportSettings;
}): JSX.Element {
  const options = titles.map((title) => [title, title] as const);
  const blank = ['', t.import.pick] as const;
  const chosen =
    settings['location-columns']?.split('\0') ?? (settings['quantity-column'] ? [] : reading?.locationColumns) ?? [];
  const isByLocation = chosen.length > 0;
  const sku = settings['sku-column'] ?? reading?.columns.sku ?? '';
  const quantity = settings['quantity-column'] ?? reading?.columns.quantity ?? '';
  const place = settings['no-location-column'] ? undefined : (settings['location-column'] ?? reading?.columns.location);
  const setPlaces = (places: string[]): void =>
    setSettings({
      'location-columns': places.join('\0') || undefined,
      'quantity-column': undefined,
      'location-column': undefined,
    });
  const setQuantity = (title: string): void =>
    title === BY_LOCATION
      ? setPlaces([quantity || (titles.at(-1) as string)])
      : setSettings({ 'quantity-column': title || undefined, 'location-columns': undefined });
  const setPlace = (title: string): void =>
    setSettings({
      'location-column': title === NO_COLUMN ? undefined : title,
      'no-location-column': title === NO_COLUMN ? 'true' : undefined,
    });
  return (
    <>
      <Select
        label={t.import.skuColumn}
        options={[blank, ...options]}
        value={sku}
        set={(title) => setSettings({ 'sku-column': title || undefined })}
      />
      <Select
        label={t.import.quantityColumn}
        options={[blank, ...options, [BY_LOCATION, t.import.byLocation]]}
        value={isByLocation ? BY_LOCATION : quantity}
        set={setQuantity}
      />
      {isByLocation ? (
        <fieldset class="ticks">
          <legend>{t.import.locationColumns}</legend>
          {titles
            .filter((title) => title !== sku)
            .map((title) => (
              <Tick
                key={title}
                label={<bdi>{title}</bdi>}
                value={chosen.includes(title)}
                set={(isOn) => setPlaces(isOn ? [...chosen, title] : chosen.filter((other) => other !== title))}
              />
            ))}
        </fieldset>
      ) : (
        <Select
          label={t.import.locationColumn}
          options={[[NO_COLUMN, t.import.noColumn], ...options]}
          value={place ?? NO_COLUMN}
          set={setPlace}
        />
      )}
    </>
  );
}

export function Settings({ header, settings }: { header?: FileHeader; settings: ImportSettings }): JSX.Element {
  const settled = SETTLED.filter((name) => settings[name]);
  return (
    <fieldset class="settings">
      {header && header.titles.length > 0 && <Columns header={header} settings={settings} />}
      <LazyField
        label={t.import.defaultLocation}
        placeholder={t.optional}
        value={settings.location ?? ''}
        set={(location) => setSettings({ location })}
      />
      {settings.add && (
        <LazyField
          label={t.import.delivery}
          placeholder={t.optional}
          value={settings.delivery ?? ''}
          set={(delivery) => setSettings({ delivery })}
        />
      )}
      <Select
        label={t.import.encoding}
        options={ENCODINGS.map((name) => [name, name.toUpperCase()] as const)}
        value={settings.encoding ?? 'utf-8'}
        set={(encoding) => setSettings({ encoding })}
      />
      {settled.length > 0 && (
        <div class="ticks">
          {settled.map((name) => (
            <Tick
              key={name}
              label={<bdi>{t.import.choice(name, settings[name] as string)}</bdi>}
              value
              set={() => setSettings({ [name]: undefined })}
            />
          ))}
        </div>
      )}
    </fieldset>
  );
}
