import { note } from '../notes/causes.js';
import type { Shop } from './layout.js';

/** Shopify puts an apostrophe before a SKU of digits, so that a spreadsheet keeps it as text. */
const skuIn = (text: string): string => text.replace(/^'(?=\d)/, '');

const ON_HAND = ['on hand (current)', 'on hand'];

/** A row for each variant and location. On hand is the sum of available, committed and unavailable. */
const inventory: Shop = {
  name: 'Shopify',
  signatures: [
    ['sku', 'on hand (current)'],
    ['sku', 'on hand (new)'],
    ['sku', 'available (not editable)'],
    ['handle', 'sku', 'on hand'],
    ['handle', 'sku', 'available'],
    ['sku', 'committed', 'on hand'],
  ],
  known: { quantity: [ON_HAND, ['on hand (new)'], ['available (not editable)', 'available']] },
  overrides: { quantity: 'on hand (new)' },
  committed: {
    within: [...ON_HAND, 'on hand (new)'],
    columns: ['committed (not editable)', 'committed', 'unavailable (not editable)', 'unavailable'],
    available: ['available (not editable)', 'available'],
  },
  skuIn,
};

/** The quantity is what is available, and a shop with several locations leaves it out. */
const products: Shop = {
  name: 'Shopify',
  signatures: [
    ['variant sku', 'variant inventory qty'],
    ['handle', 'variant sku'],
    ['url handle', 'sku'],
    ['handle', 'sku', 'vendor'],
  ],
  noQuantity: note('shopifyLocations'),
  skuIn,
};

/** Folded titles that Shopify's files have for a product or a state of its stock, so that none is taken for a place. */
const FIELDS = [
  /^(url)?handle$|^(title|description|body\(html\)|vendor|type|tags|published|status|productcategory)$/,
  /^option\d(name|value|linkedto)$|^(sku|barcodes?|hscode|coo|binname)$|^(variant|image|seo)|metafields/,
  /^(compareat)?price|^cost(peritem)?$|^(grams|weight(value\(grams\)|unit)?)$/,
  /^(incoming|unavailable|committed)(\(noteditable\))?$/,
];

/** A row for each variant, and a column of available units under each location's name. */
const inventoryByColumns: Shop = {
  name: 'Shopify',
  signatures: [
    ['handle', 'sku', 'option1 value'],
    ['handle', 'sku', 'hs code', 'coo'],
  ],
  known: { location: [['location']], quantity: [['quantity', 'qty', 'inventory quantity']] },
  notLocations: FIELDS,
  skuIn,
};

export const shopify: Shop[] = [inventory, products, inventoryByColumns];

export const shopifyOrders: Shop = {
  name: 'Shopify',
  signatures: [['name', 'lineitem sku', 'lineitem quantity']],
  known: { order: [['order id', 'order no', 'order number', 'order'], ['name']] },
  skuIn,
};
