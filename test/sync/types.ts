/** What Maxwell sends where that is not the value, as JSON text, and the setting that it then needs. */
interface Sent {
  maxwell?: string;
  types?: string;
}

type Column = [definition: string, literal: string, value: unknown, sent?: Sent];

/** A column of each type: its definition, a literal for a session at +08:00, and the value that `derive` should see. */
export const MYSQL_COLUMNS: Column[] = [
  ['BIGINT', '-9223372036854775808', -9223372036854775808n],
  ['BIGINT UNSIGNED', '18446744073709551615', 18446744073709551615n],
  ['INT UNSIGNED', '4294967295', 4294967295],
  ['TINYINT', '-7', -7],
  [
    'DECIMAL(30,10)',
    '-12345678901234567890.0123456780',
    '-12345678901234567890.0123456780',
    { maxwell: '-12345678901234567890.0123456780', types: 'decimal(30,10)' },
  ],
  ['DECIMAL(6,2) ZEROFILL', '0.5', '0.50', { maxwell: '0.50', types: 'decimal(6,2)' }],
  ['FLOAT', '1234.5677', 1234.5677],
  ['DOUBLE', '1e20', 1e20, { maxwell: '1.0E20' }],
  ['DATETIME', "'2024-03-10 02:30:00'", '2024-03-10 02:30:00'],
  [
    'DATETIME(6)',
    "'1969-12-31 23:59:59.000120'",
    '1969-12-31 23:59:59.00012',
    { maxwell: '"1969-12-31 23:59:59.000120"', types: 'datetime(6)' },
  ],
  [
    'TIMESTAMP(3) NULL',
    "'2024-01-01 08:00:00.500'",
    '2024-01-01 00:00:00.5',
    { maxwell: '"2024-01-01 00:00:00.500"', types: 'timestamp' },
  ],
  ['DATE', "'1960-02-29'", '1960-02-29'],
  ['TIME', "'-01:00:00'", '-01:00:00'],
  ['TIME(3)', "'123:04:05.250'", '123:04:05.25', { maxwell: '"123:04:05.250"', types: 'time' }],
  ['YEAR', '2021', 2021],
  ['BIT(1)', '1', 1],
  ['BIT(12)', '258', 258],
  ["ENUM('b','a')", "'a'", 'a'],
  ["SET('x','y','z')", "'z,x'", 'x,z', { maxwell: '["x","z"]', types: 'set' }],
  ['VARCHAR(20)', "'路线 🚚 '", '路线 🚚 '],
  ['VARCHAR(20) CHARACTER SET latin1', "'é'", 'é'],
  ['TEXT', "'1234567890123456789'", '1234567890123456789'],
  ['VARBINARY(8)', "X'00ff10'", Buffer.from([0, 255, 16]), { maxwell: '"AP8Q"', types: 'binary' }],
  ['BLOB', "X'ff'", Buffer.from([255]), { maxwell: '"/w=="', types: 'binary' }],
  [
    'JSON',
    `'{"a":[1.5,9007199254740993]}'`,
    '{"a":[1.5,9007199254740993]}',
    { maxwell: '{"a":[1.5,9007199254740993]}' },
  ],
  ['JSON', `'"text"'`, '"text"', { maxwell: '"text"', types: 'json' }],
  ['INT', 'NULL', null],
  ['BINARY(4)', "X'6100'", Buffer.from([97, 0, 0, 0]), { maxwell: '"YQ=="', types: 'binary(4)' }],
  ['DECIMAL(20,10)', '0', '0.0000000000', { maxwell: '0E-10', types: 'decimal(20,10)' }],
  ['DECIMAL(20,10)', '-0.000000012', '-0.0000000120', { maxwell: '-1.20E-8', types: 'decimal(20,10)' }],
  ['DECIMAL(30,0)', '1e22', '10000000000000000000000', { maxwell: '10000000000000000000000', types: 'decimal(30,0)' }],
  ['MEDIUMINT UNSIGNED', '16777215', 16777215],
  ['TINYINT(1)', '5', 5],
  ['BIT(64)', '18446744073709551615', 18446744073709551615n],
  ["SET('x','y')", "''", '', { maxwell: '[]', types: 'set' }],
  ["ENUM('Aa','b,c')", "'b,c'", 'b,c'],
  ['CHAR(4)', "'a '", 'a'],
  ['TIME(3)', "'-00:00:00.5'", '-00:00:00.5'],
  ['DATE', "'1000-01-01'", '1000-01-01'],
  ['DATETIME', "'9999-12-31 23:59:59'", '9999-12-31 23:59:59'],
  ['INT DEFAULT 7', 'NULL', null],
];

export const POSTGRES_COLUMNS: Column[] = [
  ['BIGINT', "'-9223372036854775808'", -9223372036854775808n],
  ['SMALLINT', '-7', -7],
  ['quantity', '12', 12],
  ['BOOLEAN', 'true', 1],
  ['NUMERIC(30,10)', '-12345678901234567890.0123456780', '-12345678901234567890.0123456780'],
  ['NUMERIC', '1.50', '1.5'],
  ['REAL', '1234.5677', 1234.5677],
  ['DOUBLE PRECISION', '1e20', 1e20],
  ['DOUBLE PRECISION', "'NaN'", 'NaN'],
  ['TIMESTAMP', "'1969-12-31 23:59:59.000120'", '1969-12-31 23:59:59.00012'],
  ['TIMESTAMPTZ', "'2024-01-01 08:00:00.500+08'", '2024-01-01 00:00:00.5'],
  ['DATE', "'1960-02-29'", '1960-02-29'],
  ['TIME', "'23:04:05.250'", '23:04:05.25'],
  ['BIT(12)', "B'000100000010'", 258],
  ['mood', "'paid'", 'paid'],
  ['TEXT', "'\ufeff路线 🚚 '", '\ufeff路线 🚚 '],
  ['CHAR(3)', "'a'", 'a  '],
  ['UUID', "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  ['INET', "'192.0.2.1'", '192.0.2.1'],
  ['BYTEA', "'\\x00ff10'", Buffer.from([0, 255, 16])],
  ['JSONB', `'{"a": [1.50, 9007199254740993]}'`, '{"a":[1.5,9007199254740993]}'],
  ['TEXT[]', `ARRAY['a,b', NULL, '"']`, '["a,b",null,"\\""]'],
  ['BIGINT[]', 'ARRAY[1, 9007199254740993]', '[1,9007199254740993]'],
  ['INT DEFAULT 7', 'NULL', null],
];

/** The table `typed`, with these columns. */
export const typedTable = (columns: Column[], ...first: string[]) => ({
  create: [...first, `CREATE TABLE typed (id INT PRIMARY KEY, ${columns.map(([type], index) => `c${index} ${type}`)})`],
  insert: (id: number) => `INSERT INTO typed VALUES (${id}, ${columns.map(([, literal]) => literal)})`,
  row: (id: number) => ({ id, ...Object.fromEntries(columns.map(([, , value], index) => [`c${index}`, value])) }),
});

export const MYSQL_TYPES = typedTable(MYSQL_COLUMNS);
export const POSTGRES_OWN_TYPES = ['CREATE DOMAIN quantity AS INT', "CREATE TYPE mood AS ENUM ('new', 'paid')"];
export const POSTGRES_TYPES = typedTable(POSTGRES_COLUMNS, ...POSTGRES_OWN_TYPES);

export const SEEN = ['CREATE TABLE seen (id INTEGER PRIMARY KEY)'];

/** A config that records the rows that `derive` is given. */
export function typedConfig(url: string, more: object) {
  const seen = new Map<number, object>();
  const derive = ({ typed: [row] }: any) => seen.set(row.id, row) && {};
  return {
    seen,
    config: {
      target: { url, table: 'seen', key: 'id' },
      tables: { typed: { key: 'id', groupBy: 'id' } },
      derive,
      ...more,
    },
  };
}
