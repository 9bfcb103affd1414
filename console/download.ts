const KEPT_MS = 60_000;

/** Offers a file for saving. A plain link would not do, since it cannot carry the token. */
export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
