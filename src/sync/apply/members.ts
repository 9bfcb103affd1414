import type { Connection } from '../../db/connection.js';
import { rowFromText } from '../events/json.js';
import type { LockedGroup } from '../store/groups.js';
import { readMembers } from '../store/images.js';
import { bytesOfImage, type GroupCache, type KnownGroup } from './group-cache.js';
import { GroupRows } from './group-rows.js';
import type { Touches } from './store-changes.js';

/** Groups with their rows, or with the reason that those cannot be read. */
export type Page = Map<LockedGroup, KnownGroup | string>;

const emptyGroup = ({ id, revision }: LockedGroup): KnownGroup => ({
  revision,
  members: new GroupRows(),
  bytes: bytesOfImage(id),
});

/** Gives the rows of each locked group: first those of the cache, with the batch's changes, then the stored ones. */
export async function* membersOf(
  connection: Connection,
  cache: GroupCache,
  locked: readonly LockedGroup[],
  touches: Touches,
): AsyncGenerator<Page> {
  const cached: Page = new Map();
  const unknown = new Map<string, LockedGroup>();
  for (const group of locked) {
    const known = cache.take(group.id, group.revision);
    if (!known) {
      unknown.set(group.id, group);
      continue;
    }
    known.revision = group.revision;
    for (const [rowId, image] of touches.get(group.id)?.rows ?? []) {
      // Rows that left stay in the estimate, which errs on the side of reading the group again.
      if (image) known.bytes += bytesOfImage(image.text);
      known.members.set(rowId, image?.row);
    }
    cached.set(group, known);
  }
  yield cached;

  const lockedAs = (id: string): LockedGroup => unknown.get(id) as LockedGroup;
  for await (const { groupIds, members } of readMembers(connection, [...unknown.keys()])) {
    const page: Page = new Map(groupIds.map(lockedAs).map((group) => [group, emptyGroup(group)]));
    for (const { id, groupId, text } of members) {
      const known = page.get(lockedAs(groupId));
      if (typeof known !== 'object') continue;
      try {
        known.members.set(id, touches.get(groupId)?.rows.get(id)?.row ?? rowFromText(text));
        known.bytes += bytesOfImage(text);
      } catch {
        page.set(lockedAs(groupId), `The stored image ${id} is damaged. Run sync verify --repair`);
      }
    }
    yield page;
  }
}
