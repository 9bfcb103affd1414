import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../db/failure.js';
import { derive } from '../apply/derive.js';
import { GroupRows } from '../apply/group-rows.js';
import type { SourceValue } from '../config.js';
import { type Group, groupOf } from '../events/change.js';
import { keyText } from '../events/ids.js';
import { rowFromText } from '../events/json.js';
import { orderOf } from '../events/order.js';
import type { Position } from '../events/position.js';
import { scanGroups } from '../store/groups.js';
import { groupsNewerThan, readImages, type StoredImage, scanImages } from '../store/images.js';
import type { Store } from '../store/store.js';
import type { TargetTable, Wanted } from '../target/table.js';
import type { Spool, SpooledRow } from './spool.js';
import { rowProblems } from './target-rows.js';

export interface Difference {
  /** A row of the target, or the stored image of a source row. */
  in: 'target' | 'images';
  key: string;
  problem: string;
}

const EXAMPLES_MAX = 100;

/** Spells the key of a group's row for the spool, which cannot hold every character. */
export const spooledKey = (target: TargetTable, { key }: Group): string => JSON.stringify(target.keyTextOf(key));

function imageProblem(row: SpooledRow, image: StoredImage | undefined): string | undefined {
  if (!image?.text) return 'is missing';
  if (image.groupId !== row.groupId) return 'is in another group';
  if (image.text === row.text) return undefined;
  try {
    const [source, stored] = [rowFromText(row.text), rowFromText(image.text)];
    const columns = Object.keys({ ...source, ...stored }).filter(
      (name) => !isDeepStrictEqual(source[name], stored[name]),
    );
    return columns.length > 0 ? `differs in ${columns.join(', ')}` : undefined;
  } catch {
    return 'is damaged';
  }
}

/** One comparison of the images and the target with a snapshot. Whatever has changed since the snapshot is left out. */
export class Comparison {
  readonly counts = { target: 0, images: 0 };
  readonly examples: Difference[] = [];
  rows = 0;
  groups = 0;

  constructor(
    private readonly store: Store,
    private readonly target: TargetTable,
    private readonly spool: Spool,
    private readonly position: Position,
  ) {}

  get total(): number {
    return this.counts.target + this.counts.images;
  }

  async run(): Promise<this> {
    for await (const groups of this.spool.groups('source_groups')) await this.compareGroups(groups);
    await this.findStrayRows();
    for await (const rows of this.spool.rows()) await this.compareImages(rows);
    for await (const images of scanImages(this.store)) {
      const strays = await this.spool.lacking('row', images, ({ id }) => id);
      for (const { id } of strays.filter((image) => !this.isNewer(image)))
        this.note('images', id, 'is not in the source');
    }
    return this;
  }

  private note(place: Difference['in'], key: string, problem: string): void {
    this.counts[place]++;
    const name = place === 'images' ? key.slice(this.store.plan.scope.length) : key;
    if (this.examples.length < EXAMPLES_MAX) this.examples.push({ in: place, key: name, problem });
  }

  private isNewer(image: StoredImage | undefined): boolean {
    return image !== undefined && orderOf(this.position, image.position) === 'older';
  }

  private async compareImages(rows: readonly SpooledRow[]): Promise<void> {
    this.rows += rows.length;
    const images = await readImages(
      this.store,
      this.store.database,
      rows.map(({ id }) => id),
    );
    for (const row of rows) {
      const image = images.get(row.id);
      const problem = this.isNewer(image) ? undefined : imageProblem(row, image);
      if (problem) this.note('images', row.id, problem);
    }
  }

  private async compareGroups(groups: readonly Group[]): Promise<void> {
    this.groups += groups.length;
    const members = new Map<string | null, GroupRows>(groups.map(({ id }) => [id, new GroupRows()]));
    for (const { id, groupId, text } of await this.spool.rowsOf(groups.map((group) => group.id))) {
      members.get(groupId)?.set(id, rowFromText(text));
    }
    const problems = new Map<Group, string>();
    const wanted = new Map<Group, Wanted>();
    for (const group of groups) {
      try {
        wanted.set(
          group,
          this.target.wanted(group.key, derive(this.store.plan, group.key, members.get(group.id) ?? new GroupRows())),
        );
      } catch (error) {
        problems.set(group, `cannot be derived: ${messageOf(error)}`);
      }
    }
    const ofRows = await rowProblems(this.store, this.target, [...wanted.values()]);
    for (const [group, row] of wanted) {
      const problem = ofRows.get(row);
      if (problem) problems.set(group, problem);
    }
    await this.noteGroups(problems, (group) => members.get(group.id)?.ids() ?? []);
  }

  private async findStrayRows(): Promise<void> {
    const { store, target, spool } = this;
    const spooled = (key: SourceValue): string => JSON.stringify(target.keyText(key));
    let count = 0;
    await spool.forgetStrays();
    for await (const keys of target.scanKeys()) {
      const strays = await spool.lacking('target key', keys, spooled);
      await spool.addStrays(strays.map((key) => [spooled(key), groupOf(store.plan, key) as Group]));
      count += strays.length;
    }
    if (count === 0) return;
    // The target may spell a key otherwise than the source does. Only the true group can show that the row is a new one.
    for await (const groups of scanGroups(store)) await spool.claimStrays(groups, (group) => spooledKey(target, group));
    for await (const groups of spool.groups('stray_groups')) {
      await this.noteGroups(new Map(groups.map((group) => [group, 'has no rows in the source'])), () => []);
    }
  }

  /** Reads the images after the target: a change that the target showed is then sure to be seen in them. */
  private async noteGroups(problems: ReadonlyMap<Group, string>, rowIdsOf: (group: Group) => string[]): Promise<void> {
    const suspects = [...problems.keys()];
    const joined = new Set(
      await groupsNewerThan(
        this.store,
        suspects.map(({ id }) => id),
        this.position,
      ),
    );
    const images = await readImages(this.store, this.store.database, suspects.flatMap(rowIdsOf));
    const wrong = suspects.filter(
      (group) => !joined.has(group.id) && !rowIdsOf(group).some((id) => this.isNewer(images.get(id))),
    );
    for (const group of wrong) this.note('target', keyText(group.key), problems.get(group) ?? '');
    await this.spool.markWrong(wrong);
  }
}
