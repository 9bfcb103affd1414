import type { Note } from './causes.js';

/** A flag that settles a note, which the console offers as a button. With no value, the user must supply one. */
export interface Choice {
  flag: string;
  value?: string | true;
}

const each = (flag: string, values: string[]): Choice[] => values.map((value) => ({ flag, value }));

export function choicesFor(note: Note): Choice[] {
  switch (note.kind) {
    case 'negative':
      return each('negatives', ['zero', 'skip']);
    case 'fraction':
      return each('fractions', ['skip']);
    case 'twoReadings':
      return each('decimal-mark', ['.', ',']);
    case 'repeat':
      return [...each('repeats', ['sum', 'first', 'last', 'skip']), { flag: 'location-column' }];
    case 'badVersion':
    case 'foreignVersion':
    case 'recounted':
      return [{ flag: 'ignore-versions', value: true }];
    case 'belowHeld':
      return [{ flag: 'allow-short', value: true }];
    case 'utf16':
      return each('encoding', note.values);
    case 'undecodable':
    case 'unknownEncoding':
      return each('encoding', ['gbk', 'windows-1252', 'utf-16le']);
    case 'noSuchSheet':
      return each('sheet', note.values[1]);
    case 'severalSheets':
      return [{ flag: 'sheets-as-locations', value: true }, ...each('sheet', note.values[0])];
    case 'sheetUnplaced':
      return each('location', note.values);
    case 'shadow':
      return [{ flag: 'location-column' }, { flag: 'location', value: note.values[1] }];
    case 'shadowPlaced':
      return [{ flag: 'no-location-column', value: true }];
    case 'availableIgnored':
      return each('quantity-column', note.values);
    case 'noHeader':
      return note.values[0].map((role) => ({ flag: `${role}-column` }));
    case 'rivalColumns':
      return each(`${note.values[0]}-column`, [...new Set(note.values[1])]);
    default:
      return [];
  }
}
