import { Unreadable } from './json.js';
import { shortTime } from './values.js';

const DAY_MS = 86_400_000;

function offsetMs(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):(\d\d)/.exec(text) ?? [];
  return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

function offsetsOf(zone: string): (ms: number) => number {
  if (/^[+-](0\d|1[0-4]):[0-5]\d$/.test(zone)) return () => offsetMs(zone);
  const format = new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' });
  return (ms) => offsetMs(format.format(ms));
}

/** Turns times of a zone, such as `Asia/Shanghai` or `+08:00`, into UTC. Throws for a zone that does not exist. */
export function utcFrom(zone: string): (local: string) => string {
  const offsetAt = offsetsOf(zone);
  return (local) => {
    if (local.startsWith('0000-00-00')) return shortTime(local);
    const wallMs = Date.parse(`${local.slice(0, 19).replace(' ', 'T')}Z`);
    if (Number.isNaN(wallMs)) throw new Unreadable('it is not a time');
    const offsets = new Set([offsetAt(wallMs - DAY_MS), offsetAt(wallMs + DAY_MS)]);
    const [offset, another] = [...offsets].filter((each) => offsetAt(wallMs - each) === each);
    if (offset === undefined || another !== undefined) {
      throw new Unreadable(`${local} is not one moment in ${zone}. Run sync verify --repair, and run Canal in UTC`);
    }
    return shortTime(new Date(wallMs - offset).toISOString().slice(0, 19).replace('T', ' ') + local.slice(19));
  };
}
