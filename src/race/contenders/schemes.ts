import type { Row } from '../../db/connection.js';

export interface Scheme {
  name: string;
  how: string;
  safe: boolean;
  needs?: 'redis' | 'zookeeper';
  /** Sells from lastunit's own tables, and not from a coupon table. */
  engine?: { cache: boolean };
  /** Leaves the arithmetic to the database. The others write a value that they computed. */
  subtracts?: true;
  /** The condition of its write, as the interleavings print it. */
  condition?(read: Row, quantity: number): string;
}

const sameVersion = ({ version }: Row): string => `version = ${version}`;

/** `14:03:07` of `2030-01-31 14:03:07`. */
const timeOfDay = (time: unknown): string => String(time).slice(11, 19);

export const SCHEMES: readonly Scheme[] = [
  { name: 'unguarded', how: 'read, check, subtract', safe: false, subtracts: true },
  { name: 'mutex', how: 'the same under an in-process lock', safe: false, subtracts: true },
  { name: 'stock-positive', how: 'WHERE stock > 0', safe: false, subtracts: true, condition: () => 'stock > 0' },
  {
    name: 'timestamp',
    how: 'WHERE update_time = old',
    safe: false,
    condition: (read) => `update_time = ${timeOfDay(read.update_time)}`,
  },
  {
    name: 'conditional',
    how: 'WHERE stock >= n',
    safe: true,
    subtracts: true,
    condition: (_, quantity) => `stock >= ${quantity}`,
  },
  { name: 'compare', how: 'WHERE stock = old', safe: true, condition: ({ stock }) => `stock = ${stock}` },
  { name: 'version', how: 'WHERE version = old', safe: true, condition: sameVersion },
  { name: 'token', how: 'version, numbered by Redis INCR', safe: true, needs: 'redis', condition: sameVersion },
  { name: 'row-lock', how: 'SELECT ... FOR UPDATE', safe: true },
  { name: 'redis-lock', how: 'version, under a Redis lock', safe: true, needs: 'redis', condition: sameVersion },
  {
    name: 'zookeeper-lock',
    how: 'version, under a ZooKeeper lock',
    safe: true,
    needs: 'zookeeper',
    condition: sameVersion,
  },
  { name: 'engine', how: "lastunit's group commit", safe: true, engine: { cache: false } },
  { name: 'engine-cache', how: 'group commit, counted in Redis', safe: true, needs: 'redis', engine: { cache: true } },
];
