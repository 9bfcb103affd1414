import type { Layout } from './layout.js';
import { shopify, shopifyOrders } from './shopify.js';
import { magento, odoo, prestaShop, vendure, wooCommerce } from './shops.js';

const SKU = [
  ['sku', 'variant sku', 'lineitem sku', 'product sku', 'item sku', 'sku code', 'sku编码'],
  ['stock code', 'item code', 'product code', '商品编码', '商品编号', '货号'],
  [
    'item number',
    'item no',
    'part number',
    'article number',
    'artikelnummer',
    'artikelnr',
    '物料编码',
    '存货编码',
    '商家编码',
  ],
];
const LOCATION = ['location', 'source code', 'warehouse', '仓库', '仓库名称'];
const QUANTITY = ['quantity', 'qty', '数量'];

export const LEVELS: Layout = {
  required: ['sku', 'quantity'],
  known: {
    sku: SKU,
    location: [LOCATION, ['location name', 'warehouse name', '所在仓库', '仓库名', 'lager', 'entrepôt', 'almacén']],
    quantity: [
      ['on hand', 'quantity on hand', 'qty on hand'],
      [...QUANTITY, 'stock', 'stock quantity', 'variant inventory qty', '库存', '库存数量'],
      ['inventory quantity', 'stock level', 'bestand', 'lagerbestand', 'menge', '现存量', '结存数量', '实际库存'],
    ],
    version: [['version']],
  },
  shops: [...shopify, wooCommerce, magento, prestaShop, vendure, odoo],
};

export const ORDERS: Layout = {
  required: ['order', 'sku', 'quantity'],
  known: {
    order: [
      ['order id', 'order no', 'order number', 'order', '订单号', '订单编号'],
      ['invoice no', 'invoice number', 'invoice id', 'invoice'],
    ],
    sku: SKU,
    location: [LOCATION],
    quantity: [[...QUANTITY, 'lineitem quantity', 'qty ordered', '购买数量']],
  },
  shops: [shopifyOrders],
};

/** Folded headers of promised units. In a file of no known shop, nothing says whether the quantity includes them. */
export const RESERVED =
  /^(qty|quantity|stock|units)?(reserved|committed|allocated)(qty|quantity|stock|units)?$|^已?(锁定|占用|预留|预占|冻结)(库存|数量|量)?$/;

/** Folded headers of what is left without the promised units. */
export const AVAILABLE =
  /^(qty|quantity|stock|units)?available(qty|quantity|stock|units|forsale|tosell)?$|^可[用售](库存|数量|量)$/;
