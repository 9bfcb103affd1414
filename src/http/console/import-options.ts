import { POLICIES } from '../../files/levels/settle.js';
import type { PlanOptions } from '../../files/plan/plan.js';
import { invalid } from '../../rules/validate.js';
import { IMPORT_SETTINGS, type ImportSettings } from './answers.js';

export type PreviewQuery = ImportSettings & { name?: string; remarks?: string };

const FIELDS: string[] = [...IMPORT_SETTINGS, 'name', 'remarks'];

export function planOptionsOf(query: PreviewQuery): PlanOptions {
  for (const [name, value] of Object.entries(query)) {
    if (!FIELDS.includes(name)) throw invalid(name.slice(0, 60), 'is not a known field');
    if (typeof value !== 'string') throw invalid(name, 'is given twice');
  }
  const oneOf = <Value extends string>(name: keyof ImportSettings, values: readonly Value[]): Value | undefined => {
    const value = values.find((known) => known === query[name]);
    if (query[name] !== value) throw invalid(name, `must be ${values.map((known) => `"${known}"`).join(' or ')}`);
    return value;
  };
  const isOn = (name: keyof ImportSettings): boolean => oneOf(name, ['true']) !== undefined;
  const { delivery, encoding, sheet, location } = query;
  if (delivery !== undefined && !/^(?!\s)\P{Cc}{1,100}$/u.test(delivery)) {
    throw invalid('delivery', 'must have 1 to 100 characters, with no space first and no control characters');
  }
  return {
    add: isOn('add'),
    id: isOn('add') ? delivery : undefined,
    keepSales: true,
    encoding,
    sheet,
    sheetsAsLocations: isOn('sheets-as-locations'),
    location,
    decimalMark: oneOf('decimal-mark', ['.', ',']),
    columns: {
      sku: query['sku-column'],
      location: isOn('no-location-column') ? false : query['location-column'],
      quantity: query['quantity-column'],
    },
    locationColumns: query['location-columns']?.split('\0'),
    negatives: oneOf('negatives', POLICIES.negatives),
    repeats: oneOf('repeats', POLICIES.repeats),
    fractions: oneOf('fractions', POLICIES.fractions),
    ignoreVersions: isOn('ignore-versions'),
    allowShort: isOn('allow-short'),
  };
}
