/** Where the user was on a page when they followed a link from it. */
interface Place {
  link: string;
  scrollY: number;
}

const WAIT_MS = 10_000;

// The browser would scroll before the page has its rows.
history.scrollRestoration = 'manual';
addEventListener('click', ({ target }) => {
  const link = target instanceof Element ? target.closest('main a')?.getAttribute('href') : undefined;
  if (link?.startsWith('#')) history.replaceState({ link, scrollY } satisfies Place, '');
});

/**
 * Starts a page at its top, as a page load would. After Back, it then returns to the link by which the page was
 * left, once that has loaded. Gives a function that stops the waiting.
 */
export function enterPage(main: HTMLElement): () => void {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  const place: Place | null = history.state;
  const observer = new MutationObserver(restore);
  const stop = (): void => observer.disconnect();
  function restore(): void {
    const link = Array.from(main.querySelectorAll('a')).find((each) => each.getAttribute('href') === place?.link);
    if (!link || !place) return;
    stop();
    if (document.activeElement !== main) return;
    scrollTo(0, place.scrollY);
    link.focus();
  }
  if (place) {
    observer.observe(main, { childList: true, subtree: true });
    setTimeout(stop, WAIT_MS);
    restore();
  }
  return stop;
}
