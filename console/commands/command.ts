import type { ItemRef } from '../../src/rules/requests.js';
import type { Role } from '../token.js';

/** Each form, and the role that may send it. */
export const FORM_ROLES = {
  newItem: 'admin',
  adjust: 'admin',
  count: 'admin',
  move: 'admin',
  configure: 'admin',
  amend: 'write',
  extend: 'write',
  ship: 'write',
  giveBack: 'write',
  cancel: 'write',
  confirm: 'write',
} satisfies Record<string, Role>;

export type FormName = keyof typeof FORM_ROLES;

export interface CommandLine extends ItemRef {
  delta?: number;
  quantity?: number;
  onHand?: number;
  floor?: number;
  lowAt?: number | null;
}

export interface Request {
  path: string;
  body: {
    id?: string;
    lines?: CommandLine[];
    reason?: string;
    restock?: boolean;
    to?: string;
    holdSeconds?: number;
    [field: string]: unknown;
  };
  /** The form knows that this will change nothing, which the service's answer does not say. */
  changesNothing?: boolean;
}

/** All that is needed to send a form's request again, and to say what it is, after the form has gone. */
export interface Command extends Request {
  id: string;
  form: FormName;
  /** The name of the item or the id of the deduction that the form is about. */
  subject: string;
  sentAtMs: number;
}
