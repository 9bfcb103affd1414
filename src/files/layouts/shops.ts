import { note } from '../notes/causes.js';
import type { Shop } from './layout.js';

/** The product export. A variation whose parent keeps the stock has the word `parent` in place of a quantity. */
export const wooCommerce: Shop = {
  name: 'WooCommerce',
  signatures: [
    ['sku', 'in stock?', 'stock'],
    ['type', 'sku', 'published', 'stock'],
  ],
  known: { quantity: [['stock']] },
  words: { parent: note('parentStock') },
};

/** The exports of stock sources and of products. An order leaves their quantities only when it ships. */
export const magento: Shop = {
  name: 'Magento',
  signatures: [
    ['source_code', 'sku', 'quantity'],
    ['sku', 'attribute_set_code', 'qty'],
    ['sku', 'store_view_code', 'qty'],
  ],
  committed: { within: ['quantity', 'qty'], columns: [], available: [] },
};

/** The files of products and combinations, and the stock page's export. `Warehouse` is an id, and 0 for none. */
export const prestaShop: Shop = {
  name: 'PrestaShop',
  signatures: [
    ['reference #', 'quantity'],
    ['product id', 'reference', 'quantity'],
    ['product reference', 'physical quantity'],
  ],
  known: {
    // The file of combinations has both, and there `Product Reference` is the parent's.
    sku: [['reference #', 'reference'], ['product reference']],
    location: [],
    quantity: [['physical quantity'], ['quantity']],
  },
  overrides: { sku: 'combination reference' },
  committed: { within: ['physical quantity'], columns: ['reserved quantity'], available: ['available quantity'] },
};

export const vendure: Shop = {
  name: 'Vendure',
  signatures: [['sku', 'stockOnHand']],
  known: { quantity: [['stockOnHand']] },
  committed: { within: ['stockOnHand'], columns: ['stockAllocated'], available: [] },
};

// A row that nobody has counted yet is exported with a counted quantity of 0, so that column comes last.
const ODOO_QUANTITIES = [
  ['inventoried quantity', 'inventory_quantity_auto_apply'],
  ['quantity on hand', 'on hand quantity', 'qty_available', 'on hand'],
  ['quantity'],
  ['counted quantity', 'inventory_quantity', 'counted'],
];

/** The exports of products and of stock by location, by their labels or by their field names. */
export const odoo: Shop = {
  name: 'Odoo',
  signatures: [
    ['product', 'inventoried quantity'],
    ['product', 'counted quantity'],
    ['product', 'reserved quantity'],
    ['product', 'lot/serial number'],
    ['product', 'location', 'available quantity'],
    ['product', 'on hand', 'counted', 'difference'],
    ['product_id', 'inventory_quantity'],
    ['product_id', 'location_id', 'reserved_quantity'],
    ['product_id', 'inventory_quantity_auto_apply'],
    ['internal reference'],
    ['product/internal reference'],
    ['default_code'],
  ],
  known: {
    sku: [['sku'], ['internal reference', 'product/internal reference', 'default_code'], ['product', 'product_id']],
    location: [['location', 'location_id'], ['warehouse']],
    quantity: ODOO_QUANTITIES,
  },
  committed: {
    within: ODOO_QUANTITIES.flat(),
    columns: ['reserved quantity', 'outgoing', 'outgoing_qty'],
    available: ['available quantity', 'free to use quantity', 'free_qty'],
  },
  // A product is shown as "[reference] name".
  skuIn: (text) => /^\[([^\]]+)\] /.exec(text)?.[1]?.trim() ?? text,
};
