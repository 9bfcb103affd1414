import { describe, expect, test } from 'vitest';
import { readLevels } from '../../dist/files/levels/read.js';
import { readOrders } from '../../dist/files/orders.js';
import { bytes, levelsIn, problemIn } from './reading.js';

const STATES = 'Unavailable (not editable),Committed (not editable),Available (not editable)';
const SHOPIFY = `Handle,SKU,Location,${STATES},On hand (current),On hand (new)`;
const SHOPIFY_OLD = 'Handle,SKU,Location,Incoming,Unavailable,Committed,Available,On hand';
const SHOPIFY_WIDE = 'Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO';
const PRESTASHOP_STOCK =
  'Product reference;Combination reference;Physical quantity;Reserved quantity;Available quantity';

describe("a shop's export gives 5 of A for sale, with no flag", () => {
  test.each([
    ['Shopify', 'committed units', `${SHOPIFY}\nh,A,Main,0,2,5,7,`, 'Main', 2],
    ['Shopify', 'a new count', `${SHOPIFY}\nh,A,Main,1,2,9,12,8`, 'Main', 3],
    [
      'Shopify',
      'older headers, edited',
      `${SHOPIFY_OLD}\nh,A,Main,9,1,2,40,8\nh,B,Main${',not stocked'.repeat(5)}`,
      'Main',
      3,
    ],
    ['Shopify', 'only what is available', 'Handle,SKU,Location,Available,On hand\nh,A,Main,5,7', 'Main', 2],
    [
      'Shopify',
      'a column for each location',
      `${SHOPIFY_WIDE},Depot,High St\nh,T,Size,M,A,,,5,not stocked`,
      'Depot',
      0,
    ],
    ['Shopify', 'a location called Warehouse', `${SHOPIFY_WIDE},Warehouse,Stock\nh,T,Size,M,A,,,5,`, 'Warehouse', 0],
    [
      'Shopify',
      'a price beside the locations',
      `${SHOPIFY_WIDE},Price,Cost per item,Depot\nh,T,Size,M,A,,,19,7,5`,
      'Depot',
      0,
    ],
    ['Shopify', 'states and no location', `${SHOPIFY_WIDE},Incoming,Committed,Available\nh,T,Size,M,A,,,9,2,5`, '', 0],
    ['Shopify', 'products', 'Handle,Variant SKU,Variant Inventory Qty\nh,A,5\nh,,', '', 0],
    ['Shopify', 'newer products', 'Title,URL handle,SKU,Option1 value,Price,Inventory quantity\nT,h,A,M,9,5', '', 0],
    ['WooCommerce', 'a variation', 'ID,Type,SKU,In stock?,Stock\n1,variable,A,1,5\n2,variation,A-M,1,parent', '', 0],
    ['Magento', 'sources', 'source_code,sku,status,quantity\neu,A,1,5.0000', 'eu', 0],
    ['Magento', 'products', 'sku,store_view_code,attribute_set_code,qty\nA,,Default,5.0000\nA,de,Default,', '', 0],
    ['PrestaShop', 'products', 'Reference #,Quantity,Warehouse\nA,5,0', '', 0],
    ['PrestaShop', 'the catalogue', 'Product ID;Name;Reference;Quantity\n1;Mug;A;5', '', 0],
    ['PrestaShop', 'combinations', 'Product ID*;Product Reference;Reference;Quantity;Warehouse\n1;P;A;5;0', '', 0],
    ['PrestaShop', 'stock', `${PRESTASHOP_STOCK}\nA;N/A;7;2;5`, '', 2],
    ['PrestaShop', 'a combination', `${PRESTASHOP_STOCK}\nP;A;5;0;5`, '', 0],
    ['Vendure', 'products', 'name, sku , stockOnHand, trackInventory\nMug, A , 5 , true', '', 0],
    ['Odoo', 'a count', 'product,inventoried_quantity\nA,5', '', 0],
    [
      'Odoo',
      'locations',
      'Product,Location,Quantity,Counted Quantity,Reserved Quantity\n[A] Mug,WH/Stock,8.0,0.0,3.0',
      'WH/Stock',
      3,
    ],
    ['Odoo', 'what is available', 'Location,Product,Available Quantity,Quantity\nWH,[A] Mug,5,7', 'WH', 2],
    ['Odoo', 'newer labels', 'Location,Product,On Hand,Counted,Difference\nWH,[A] Mug,5,0,0', 'WH', 0],
    ['Odoo', 'field names', 'product_id,location_id,quantity,inventory_quantity\n[A] Mug,WH,5,0', 'WH', 0],
    ['Odoo', 'products', 'Name,Internal Reference,Quantity On Hand,Outgoing\nMug,A,6.0,1.0', '', 1],
  ])('%s, with %s', async (format, _, file, location, committed) => {
    expect(await levelsIn(file)).toEqual([['A', location, 5]]);
    expect(await readLevels(bytes(file), {})).toMatchObject({ reading: { format }, committed });
  });
});

test('the report names every column as read or ignored', async () => {
  expect((await readLevels(bytes(`${SHOPIFY}\nh,A,Main,0,2,5,7,`), {})).reading).toMatchObject({
    columns: { sku: 'SKU', location: 'Location', quantity: 'On hand (current)' },
    alsoRead: ['Unavailable (not editable)', 'Committed (not editable)', 'On hand (new)'],
    ignored: ['Handle', 'Available (not editable)'],
  });
});

test('committed units are taken off once, whichever quantity column is chosen', async () => {
  for (const quantity of ['On hand (current)', 'Available (not editable)'])
    expect(await levelsIn(`${SHOPIFY}\nh,A,Main,0,2,5,7,99`, { columns: { quantity } })).toEqual([['A', 'Main', 5]]);
});

test.each([
  ['source_code,sku,status,quantity\neu,A,1,5', ['committedUnknown']],
  ['sku,stockOnHand\nA,5', ['committedUnknown']],
  ['Internal Reference,Quantity On Hand\nA,5', ['committedUnknown']],
  ['Internal Reference,Quantity On Hand,Outgoing\nA,5,0', []],
  ['Handle,Variant SKU,Variant Inventory Qty\nh,A,5', []],
])('a quantity that may hide committed units gets a warning: %j', async (file, kinds) => {
  const { findings } = await readLevels(bytes(file), {});
  expect(findings.warnings.groups.map(({ kind }) => kind)).toEqual(kinds);
});

test("one of Shopify's location columns, chosen as the quantity, lands at that location", async () => {
  const file = `${SHOPIFY_WIDE},Depot,High St\nh,T,Size,M,A,,,4,6`;
  expect(await levelsIn(file, { columns: { quantity: 'High St' } })).toEqual([['A', 'High St', 6]]);
});

test("a shop's negative level is 0, and is reported", async () => {
  const file = `${SHOPIFY}\nh,A,Main,0,3,-2,1,\nh,B,Main,0,0,'-4,'-4,`;
  expect((await levelsIn(file)).map((level) => level[2])).toEqual([0, 0]);
  expect((await readLevels(bytes(file), {})).findings.warnings.groups).toMatchObject([{ kind: 'zeroed', count: 2 }]);
});

test("Shopify's apostrophe is no part of a SKU, in stock or in orders, and anybody else's is", async () => {
  expect(await levelsIn("Handle,Variant SKU,Variant Inventory Qty\nh,'2041,3")).toEqual([['2041', '', 3]]);
  expect(await levelsIn("sku,qty\n'2041,3")).toEqual([["'2041", '', 3]]);
  const { sales } = await readOrders(bytes("Name,Lineitem quantity,Lineitem sku\n#1,2,'2041"), {});
  expect(sales).toMatchObject([{ id: '#1', lines: [{ sku: '2041' }] }]);
});

test('a Shopify product export without quantities points to the inventory export', async () => {
  expect(await problemIn('Handle,Variant SKU,Variant Grams\nh,A,300')).toContain('Products > Inventory');
});
