import type { importWords as english } from '../en/import.js';
import { number } from '../format.js';

const CHOICES: Record<string, string | undefined> = {
  'negatives zero': '负数按 0 处理',
  'negatives skip': '跳过负数',
  'fractions skip': '跳过小数',
  'repeats sum': '重复的行相加',
  'repeats first': '保留第一行',
  'repeats last': '保留最后一行',
  'repeats skip': '跳过重复的商品',
  'decimal-mark .': '1,000 表示一千',
  'decimal-mark ,': '1.000 表示一千',
  'ignore-versions true': '忽略版本，直接覆盖',
  'allow-short true': '允许在库低于预占',
  'sheets-as-locations true': '每个工作表是一个仓库',
};

export const importWords: typeof english = {
  mode: '数量的含义',
  set: '设置库存',
  add: '到货入库',
  setHint: '用表格设置库存。写入之前会先预览变化。',
  addHint: '按到货单增加库存。相同的内容只会入库一次。',
  choose: '选择文件，或拖到这里',
  chooseHint:
    '支持 CSV 和 XLSX，需包含“商品编码”和“库存”等列。Shopify、WooCommerce、Magento、PrestaShop、Vendure、Odoo 的导出文件可直接使用。',
  another: '换一个文件',
  skuColumn: 'SKU 列',
  quantityColumn: '数量列',
  locationColumn: '仓库列',
  locationColumns: '哪些列是仓库',
  byLocation: '每个仓库一列',
  noColumn: '无',
  pick: '请选择…',
  pickColumns: '请在上方选择对应的列。',
  defaultLocation: '默认仓库',
  delivery: '到货单名称',
  encoding: '文件编码',
  choice(flag, value) {
    if (flag === 'encoding') return `按 ${value.toUpperCase()} 读取`;
    if (flag === 'sheet') return `只读取工作表“${value}”`;
    if (flag === 'location') return `放入仓库“${value}”`;
    return CHOICES[`${flag} ${value}`] ?? `使用“${value}”`;
  },
  total: (plural, count) => `${plural}：${number(count)} 处`,
  andMore: (count) => `另有 ${number(count)} 处`,
  saveRemarks: '将全部提示保存为 CSV',
  savedFirst: (count) => `已保存前 ${number(count)} 条`,
  remarkColumns: ['行号', '工作表', '类型', '说明'],
  severities: { problem: '错误', refused: '拒绝', skipped: '跳过', warning: '提醒' },
  phases: { upload: '正在上传', read: '正在读取文件', check: '正在与库存比对' },
  preview: '预览：尚未写入',
  keepsSales: '只会写入这些变更，此后发生的销售会被保留。',
  format: (shop) => `已识别为 ${shop} 的导出文件。`,
  committed: (count) => `商店已占用或不可售的 ${number(count)} 件未计入。`,
  columnsRead: '已读取的列：',
  columnsIgnored: '已忽略：',
  apply: (count) => `写入 ${number(count)} 项变更`,
  nothing: '库存与此文件一致，无需变更。',
  alreadyIn: (count) => `这份 ${number(count)} 行的到货单此前已入库。如果是新的一批，请填写新的到货单名称。`,
  refused: (count) => `有 ${number(count)} 行无法写入，整个文件未导入。`,
  writing: (done, total) => `正在写入：${number(done)} / ${number(total)} 行`,
  asking: '服务尚未告知导入进度。本页会继续查询，不会重复写入。',
  stopped: (written, left, unknown) =>
    `导入已中断：已写入 ${number(written)} 行，${unknown > 0 ? `${number(unknown)} 行没有收到答复，` : ''}还剩 ${number(left)} 行。`,
  overtaken: (line) => `预览之后库存发生了变化，${line ? `第 ${line} 行` : '有一行'}已无法写入。`,
  deliveryTaken: '此名称已用于另一份到货单。',
  forgotten: (written, total) =>
    `服务已重启，或预览已超过一小时，找不到这次导入。共 ${number(total)} 行，至少已写入 ${number(written)} 行。请重新预览，查看还剩哪些变更。`,
  resume: '写入剩余的行',
  previewAgain: '重新预览',
  done: (count) => `导入完成，已写入 ${number(count)} 个商品。`,
  seeStock: '查看库存',
  created: '新增',
  changed: '变更',
  unchanged: '不变',
  skipped: '跳过',
  changes: '变更明细',
  refusedRows: '被拒绝的行',
  skippedRows: '跳过的行',
  line: '行号',
  firstOf: (shown, total) => `共 ${number(total)} 行，显示前 ${shown} 行`,
};
