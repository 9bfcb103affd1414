/** An event says in 32 bits where it ends, and a file only ends between transactions, however long they are. */
export const OFFSET_RANGE = 2 ** 32;

/** Where an event ends, given where the one before it did. Within a transaction, a lower offset has wrapped around. */
export function endOf(stated: number, last: number, inTransaction: boolean): number {
  const end = stated + last - (last % OFFSET_RANGE);
  return inTransaction && end < last ? end + OFFSET_RANGE : end;
}
