import { number } from '../format.js';

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** States, kinds and codes are open sets, so one may have no words here. */
export const openSet = (words: Record<string, string>): Record<string, string | undefined> => words;
