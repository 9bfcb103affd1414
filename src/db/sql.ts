/** Arrays are for PostgreSQL alone. Dates travel as text, so that no time zone touches them. */
export type Value = string | number | bigint | boolean | null | Uint8Array | readonly (string | number | null)[];

class Identifier {
  constructor(readonly name: string) {}
}

class Tuples {
  constructor(readonly rows: readonly (readonly Value[])[]) {}
}

type Piece = Value | Sql | Identifier | Tuples;

/** How one database spells names and values. */
export interface Spelling {
  identifier(name: string): string;
  value(value: Value): string;
}

/** A statement or a fragment of one, with its values kept apart from its text. */
export class Sql {
  /** Whether the text recurs, so that the server should keep its plan. */
  recurs = false;
  /** Whether every value is valid and goes to a column that fixes its type, so that none needs converting. */
  isTyped = false;
  private encoder: unknown;
  private encoding: unknown;

  constructor(
    private readonly texts: readonly string[],
    private readonly pieces: readonly Piece[],
  ) {}

  prepared(): this {
    this.recurs = true;
    return this;
  }

  typed(): this {
    this.isTyped = true;
    return this;
  }

  /** The text before the first value, which is enough to tell what kind of statement it is. */
  get start(): string {
    const [text, piece] = [(this.texts[0] ?? '').trimStart(), this.pieces[0]];
    return text || (piece instanceof Sql ? piece.start : '');
  }

  /** What a driver's encoder makes of it. That is kept, so the work can be done before the statement's turn. */
  encoded<Encoding>(encoder: (statement: Sql) => Encoding): Encoding {
    if (this.encoder !== encoder) {
      this.encoding = encoder(this);
      this.encoder = encoder;
    }
    return this.encoding as Encoding;
  }

  render(spelling: Spelling): string {
    let text = this.texts[0] ?? '';
    for (let index = 0; index < this.pieces.length; index++) {
      text += renderPiece(this.pieces[index] as Piece, spelling) + (this.texts[index + 1] ?? '');
    }
    return text;
  }
}

function renderPiece(piece: Piece, spelling: Spelling): string {
  if (piece instanceof Sql) return piece.render(spelling);
  if (piece instanceof Identifier) return spelling.identifier(piece.name);
  if (!(piece instanceof Tuples)) return spelling.value(piece);
  let text = '';
  for (const row of piece.rows) {
    text += text ? ',(' : '(';
    for (let index = 0; index < row.length; index++) {
      text += index ? `,${spelling.value(row[index] as Value)}` : spelling.value(row[index] as Value);
    }
    text += ')';
  }
  return text;
}

/** Whatever is interpolated is a value, unless it is another fragment. */
export function sql(texts: TemplateStringsArray, ...pieces: Piece[]): Sql {
  return new Sql(texts, pieces);
}

/** Text that the program itself wrote. Never users' text. */
sql.raw = (text: string): Sql => new Sql([text], []);

/** A quoted name; several parts are joined by dots. */
sql.id = (...names: string[]): Sql =>
  sql.join(
    names.map((name) => new Identifier(name)),
    '.',
  );

sql.join = (pieces: readonly Piece[], separator = ', '): Sql =>
  new Sql(
    pieces.map((_, index) => (index ? separator : '')),
    pieces,
  );

/** `(a,b),(c,d)` */
sql.tuples = (rows: readonly (readonly Value[])[]): Sql => new Sql([], [new Tuples(rows)]);

export const doubleQuoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
