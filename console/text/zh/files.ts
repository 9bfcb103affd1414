import type { Causes, Measure, Role } from '../../../src/files/notes/causes.js';
import { COMMAND_LINES_MAX, NAME_LENGTH_MAX } from '../../../src/rules/limits.js';
import type { fileWords as english } from '../en/import.js';

const ROLES: Record<Role, string> = {
  sku: '商品编码',
  location: '仓库',
  quantity: '数量',
  version: '版本',
  order: '订单号',
};

const MEASURES: Record<Measure, string> = {
  csvBytes: '文件大小',
  xlsxBytes: '工作簿大小',
  lines: '行数',
  parts: '工作簿的部件数',
  unzipped: '解压后的大小',
  depth: '工作簿的嵌套层数',
  cell: '单元格的字符数',
  row: '一行的字符数',
  strings: '工作簿的文本条数',
  stringBytes: '工作簿的文本大小',
  indexBytes: '样式或工作表列表的大小',
  merges: '合并单元格的数量',
};

const q = (text: string): string => `“${text}”`;
const list = (names: string[]): string => names.map(q).join('、');
const item = (sku: string, location: string): string => (location ? `仓库${q(location)}的${q(sku)}` : q(sku));

const causes: Causes = {
  missingFile: (path) => `无法读取 ${path}，请重新选择文件`,
  unreadable: () => '服务无法读取上传的文件，请重试',
  tooLarge: (measure, limit) => `${MEASURES[measure]}超过了上限 ${limit}。请拆分文件，或只把库存另存为 CSV`,
  empty: () => '文件是空的。请重新导出或保存，确保有表头，并且每个商品一行',
  headerAlone: () => '文件只有表头，没有数据。请为每个商品添加一行，或去掉筛选条件后重新导出',
  pdf: () => '这是 PDF 文件，没有可读取的单元格。请把同一份报表导出为 CSV 或 XLSX',
  markup: () => '这其实是网页或 XML 文件。请用表格软件打开，另存为 .xlsx 或 CSV',
  oldWorkbook: () => '这是 .xls 文件或带密码的工作簿。请另存为不带密码的 .xlsx 或 CSV',
  damaged: () => '无法读取此 XLSX 工作簿，文件可能已损坏。请重新保存为 .xlsx 或 CSV',
  utf16: (encoding) => `文件的编码是 ${encoding}，即表格软件保存的“Unicode 文本”`,
  undecodable: (encoding) => `文件不是 ${encoding} 编码。请选择它的编码，或另存为 UTF-8`,
  unknownEncoding: (encoding) => `不支持编码${q(encoding)}`,
  openQuote: () => '单元格的引号（"）没有闭合。引号内的引号要连写两个',
  endlessRow: () => '这一行过长，是否有引号（"）没有闭合？',
  noSuchSheet: (name, sheets) => `没有工作表${q(name)}，现有的是${list(sheets)}`,
  severalSheets: (sheets) => `工作表${list(sheets)}都含有库存，请选择如何读取`,
  noHeader: (roles, named, line, titles) =>
    `没有找到${[...roles.map((role) => ROLES[role]), ...named.map(q)].join('和')}列。第 ${line} 行的内容是${list(titles)}`,
  shopifyLocations: () => '此产品导出文件没有数量，因为店铺有多个地点。请在 Shopify 的“产品 > 库存”页面导出',
  rivalColumns: (role, titles) => `${list(titles)}都可能是${ROLES[role]}列`,
  columnTwice: (title) => `${q(title)}列被选了两次`,
  allSkipped: () => '所有的行都被跳过了',

  negative: (quantity) => `数量 ${quantity} 是负数`,
  fraction: (text) => `数量${q(text)}是小数`,
  twoReadings: (text) => `数量${q(text)}有两种读法`,
  notNumber: (text) => `数量${q(text)}不是数字`,
  roundedNumber: (text) => `数量${q(text)}可能已被表格软件四舍五入`,
  overLimit: (text) => `数量${q(text)}超出上限`,
  repeat: (sku, location, line) => `${item(sku, location)}已在第 ${line} 行出现`,
  roundedName: (role, text) => `${ROLES[role]} ${text} 已被表格软件转成科学计数法`,
  badName: (role, text) =>
    `${ROLES[role]}${q(text)}无效：最多 ${NAME_LENGTH_MAX} 个字符，不能包含控制字符，也不能是“.”或“..”`,
  date: (role) => `${ROLES[role]}是日期`,
  errorCell: (role, text) => `${ROLES[role]}是错误值${q(text)}`,
  noResult: (role) => `${ROLES[role]}是尚未计算的公式`,
  badVersion: () => '版本不是导出时写入的值',
  extraCells: (cells, titles) => `这一行有 ${cells} 个单元格，而表头有 ${titles} 个`,
  splitNumber: (text) => `${text} 被拆到了两个单元格`,
  longId: () => `加上前缀后，订单号超过 ${NAME_LENGTH_MAX} 个字符`,
  longOrder: (id) => `订单${q(id)}超过 ${COMMAND_LINES_MAX} 行`,
  largeOrder: (id) => `订单${q(id)}的总数量超出上限`,

  blank: (role) => `${ROLES[role]}为空`,
  headerAgain: () => '重复的表头',
  notStocked: () => '该仓库不存放此商品',
  parentStock: () => '库存由父商品管理',
  total: () => '这是合计行',
  superseded: (sku, location, line) => `${item(sku, location)}也出现在第 ${line} 行`,

  zeroed: (quantity) => `库存 ${quantity} 已按 0 处理`,
  summed: (sku, location, line) => `${item(sku, location)}已加到第 ${line} 行`,
  totalKept: (sku) => `${q(sku)}不等于上面各行之和，已作为商品读取`,
  reservedIgnored: (title) => `${q(title)}列已被忽略，其中的数量也会上架销售`,
  availableIgnored: (title) => `${q(title)}列已被忽略，该列扣除的已占用数量也会上架销售`,
  committedUnknown: (shop) =>
    `${shop} 的这一数量包含未发货订单占用的库存，而文件没有给出具体数目。请先发货再导出，或在这里扣减这些订单`,
  sheetUnplaced: (sheet) => `工作表${q(sheet)}没有指定仓库，再导入其他工作表会覆盖这些库存`,
  formerName: (sku, location, shown) => `文件中显示为${q(shown)}，已沿用以前导入的${item(sku, location)}`,
  similarSku: (sku, existing) => `${q(sku)}是新的商品编码，但与已有的${q(existing)}很像`,
  similarLocation: (location, existing) => `${q(location)}是新的仓库，但与已有的${q(existing)}很像`,
  shadow: (sku, existing) => `${q(sku)}将新建为没有仓库的商品，但它已存在于仓库${q(existing)}`,
  shadowPlaced: (sku, location) => `${q(sku)}将在仓库${q(location)}新建，但它已有未指定仓库的库存，这些库存仍会销售`,

  belowHeld: (after, held) => `在库将变为 ${after} 件，但已预占 ${held} 件`,
  belowZero: (after) => `扣除导出之后的销售，在库将变为 ${after} 件`,
  overflow: () => '在库将超出上限',
  renamed: () => '带有版本，但并不存在。如果表格软件改动了编码（如 007 变成 7），请改回；新增商品请把版本留空',
  foreignVersion: (version, inFile) => `当前版本是 ${version}，而文件中是 ${inFile}。请从本数据库导出`,
  recounted: (version) => `在版本 ${version} 之后又被盘点过，请重新导出`,
};

export const fileWords: typeof english = {
  causes,
  faults: {
    negative: ['负数库存', '库存不能小于 0'],
    fraction: ['小数', '请用最小单位计数，例如用克代替千克'],
    twoReadings: ['有两种读法的数字', '请指明哪个符号是小数点'],
    notNumber: ['不是数字的数量', '单元格中请只保留数字'],
    roundedNumber: ['被四舍五入的数量', '请把该列设为数值格式'],
    overLimit: ['超出上限的数量', '请改用更大的单位'],
    repeat: ['重复的商品', '请指明如何处理重复的行，或选择区分仓库的列'],
    roundedName: ['被转成科学计数法的名称', '请把该列设为文本格式'],
    badName: ['无效的名称', '请在文件中修改'],
    date: ['日期', '请把单元格设为文本或数值格式后重新输入'],
    errorCell: ['错误值', '请在表格软件中修正'],
    noResult: ['尚未计算的公式', '请用表格软件打开文件并保存'],
    badVersion: ['无法读取的版本', '如果该列另有含义，可以忽略它'],
    extraCells: ['单元格过多的行', '含有分隔符的单元格要加引号'],
    splitNumber: ['被拆开的数字', '含有逗号的单元格要加引号'],
    longId: ['过长的订单号', '请使用更短的前缀'],
    longOrder: ['行数过多的订单', '请拆分订单'],
    largeOrder: ['数量过大的订单', '请拆分订单'],
  },
  at: (line, sheet) => `${sheet ? `工作表${q(sheet)}` : ''}第 ${line} 行：`,
};
